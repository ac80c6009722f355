#include <math.h>

#define WHEN(c) if (c) note(1)
#define IN_RANGE(x) ((x) > 0 /* not zero */ && \
                     (x) < 5)
#define LABEL(n) case n:

int note(int);

int labels(int a, int b)
{
    switch (a) {
    case 1:
    case 2: note(1);
    case 3 ... 5: break;
    LABEL(6) if (b) return 1;
    default: note(2);
    case 100 ... 1000: note(3);
    }
    switch (b) { case 1: note(4); }
    switch (a) { case 100 ... 200: switch (b) { case 0: case 5: note(5); } case 1500 ... 2500: break; }
    return 0;
}

int constants(int a, int b)
{
    switch (2) { case 1: note(1); case 2: note(2); }
    if (0) { if (a) note(3); }
    if (a && 1 && b) note(4);
    if (a || sizeof(a && b)) note(5);
    return a && (0 ? b : 0);
}

int loops(int a, int b)
{
    for (int i = 0; i < 8 && i != a; i++) {
        if (i == b) continue;
        while (!(b > 3 || i < 2)) b++;
    }
    do { if (b == 5) break; } while (++b < 4);
again:
    if (b++ < 7) goto again;
    return a ?: b;
}

int nested(int a, int b)
{
    if (a && note(a == 2 || b) && !(b == 5 || a == 3)) note(1);
    if (a ? b && a > 2 : b == 1) note(2);
    return b && ({ int n = 0; if (a > 1 || b > 1) n++; n; });
}

int macros(int a, int b)
{
    WHEN(a > b);
    if (IN_RANGE(a) || !IN_RANGE(b)) note(1);
    return a && isnan((double)b) ? 3 : 4;
}
