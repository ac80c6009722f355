#include <stdarg.h>
#include <stdlib.h>

typedef struct node { struct node *next; short values[4]; } node;
struct pair { long first, second; };
struct big { long words[4]; };
struct __attribute__((packed)) wire { char tag; struct pair pair; };

extern int samples[];
static const char *const names[] = { "zero", "one" + 1 };
static int unused = 7;
void report(const char *format, va_list arguments);

static inline int sum(const node *list, int index)
{
    int total = 0;
    for (; list; list = list->next)
        total += list->values[index];
    return total;
}

inline struct pair swap(struct pair pair) { return (struct pair){ pair.second, pair.first }; }

struct big by_value(struct big big) { return by_value(big); }

long unaligned(struct wire *wire) { return wire->pair.second; }

long span(char *begin, char *end) { return begin < end ? end - begin : 0; }

void variadic(int index, ...)
{
    static unsigned calls;
    va_list arguments;
    va_start(arguments, index);
    report(names[samples[calls++ >> index]], arguments);
    va_end(arguments);
    abort();
}

int partly_modelled(int a)
{
    __asm__ volatile("nop" ::: "memory");
    if (a)
        __asm__("cpuid" : "+a"(a));
    return a * 0.5L;
}
