#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct reading { int level; char unit; };
struct port { int (*poll)(struct port *port, int *events); };

struct reading measure(void);
int retry(void);

int settle(void)
{
    int tries = 0;
    while (retry() != 0x51)
        if (++tries == 4)
            return -1;
    return tries == 2 && measure().unit == 'V';
}

int service(struct port *port)
{
    int events;
    if (!port->poll || port->poll(port, &events) < 0)
        return -1;
    return events & 8 ? 1 : 0;
}

int read_magic(int descriptor)
{
    unsigned char magic[2];
    if (read(descriptor, magic, sizeof magic) != 2)
        return errno == EINTR ? 0 : -1;
    if (magic[1] != 0x8B)
        exit(4);
    return unlink("/") == 0 ? 1 : 2;
}

int *grown(int *items)
{
    int *more = realloc(items, 4 * sizeof *items);
    if (!more) {
        free(items);
        return NULL;
    }
    more[3] = 7;
    return more;
}

int is_console(FILE *stream)
{
    return stream == stdout || stream == stderr;
}

static int twice(int *value)
{
    return 2 * *value;
}

int mistyped(int wanted)
{
    int (*volatile call)(void *) = (int (*)(void *))twice;
    if (wanted) /* open: the call is undefined */
        return call(&wanted);
    return 0;
}
