typedef enum { false, true } bool;
typedef unsigned char size_t;
#define CHECK(x) ((x) > 0)
#define TEST 1
#define INT_MAX 32767
#define line size
struct reading { int errno; } last;
static const int NAN = 5;

extern int table[];
extern const char *const names[];
extern struct opaque device;
extern volatile long ticks;
extern char *optarg;
extern __thread int depth;

int legacy();
int square(int) __attribute__((const));
int use(struct opaque *handle, int size) __attribute__((nonnull));
void (*handler_for(int))(int);
struct { int a; } *anonymous(void);

int all(void)
{
    extern short inner;
    int total = CHECK(legacy(1, 2.0)) + square(3) + use(&device, NAN) + (handler_for(0) != 0) + (anonymous() != 0);
    return total + table[1023] + (names[1023] != 0) + (int)ticks + inner + depth + (optarg != 0);
}
