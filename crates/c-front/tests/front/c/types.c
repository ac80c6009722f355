#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

typedef unsigned char uuid[16];
typedef const struct { int a; } frozen;
typedef const int fixed;
typedef struct { long z; } *handle;
typedef void handler(int signal);
typedef int (*compare)(const void *left, const void *right);

typedef struct {
    union { int whole; struct { char low, high; } halves; };
    struct { short s; } items[2];
    enum { IDLE, BUSY = 4 } state;
    int (*read)(int fd, void (*done)(int status));
    compare order;
    const struct tagged { volatile uint8_t *const port; } inner;
    unsigned : 3, flag : 2;
    _Atomic int shared;
    long double wide;
    char tail[];
} device;

static const struct { fixed key; const char *text; } table[] = { { 1, "a" }, { 2, "b" } };
extern struct opaque opaque;
extern int grid[][3];
handler on_signal;
void named(int, int second);
void named(int first, int);
void takes(const uuid id, int n, int matrix[n][n], int frame[8], va_list list, handle h, frozen f, device *d,
           handler callback, void (*(*factory)(int size))(char letter));

int old_style(c, f) char c; float f; { return c + f; }

int uses(void *context)
{
    typedef struct local { int x; } local;
    enum { HIDDEN } hidden = HIDDEN;
    static local kept;
    on_signal(((struct tagged *)context)->port[hidden]);
    named(grid[1][2], kept.x);
    takes(0, 0, 0, 0, 0, (handle)&opaque, (frozen){ 0 }, 0, 0, 0);
    return sscanf(table[0].text, "%d", &kept.x);
}
