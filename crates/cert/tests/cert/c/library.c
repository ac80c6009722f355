#include <stdlib.h>
#include <string.h>

struct counter {
    const char *marks;
    long total;
};

static int step = 0;

__attribute__((constructor)) static void start(void)
{
    step = getenv("STEP") != NULL ? 2 : 1;
}

struct counter *counter_new(const char *marks)
{
    struct counter *counter = calloc(1, sizeof *counter);
    if (counter != NULL)
        counter->marks = marks;
    return counter;
}

long counter_feed(struct counter *counter, const char *text)
{
    for (; *text != '\0'; text++)
        if (strchr(counter->marks, *text) != NULL)
            counter->total += step;
    return counter->total;
}

int weigh(int a, int b, int c, int d, int e, int f, int g, int h, double real, float single)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + (int)(100 * real + 1000 * single);
}
