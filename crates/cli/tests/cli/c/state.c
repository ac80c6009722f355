#include <stdarg.h>

static int mode = 3;
static const int limits[3] = { 10, 20, 30 };
extern unsigned uptime;

int in_mode(unsigned index, int value)
{
    if (mode != 3 || uptime > 1000)
        return -1;
    if (index < 3 && value > limits[index])
        return 1;
    if (limits[index % 3] == 0) /* open: the table is constant */
        return 2;
    return 0;
}

int debounce(int pressed)
{
    static unsigned held;

    held = pressed ? held + 1 : 0;
    if (held == 7)
        return 1;
    return 0;
}

int any_large(int count, ...)
{
    va_list values;
    int found = 0;

    va_start(values, count);
    if (count == 2 && va_arg(values, int) > 500 && va_arg(values, double) > 0.25)
        found = 1;
    va_end(values);
    return found;
}
