/* Evaluates sums in reverse Polish notation: its arguments, or else the lines of its input. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH = 8 };

static long stack[DEPTH];
static int height;

static int push(long value)
{
    if (height == DEPTH)
        return 0;
    stack[height++] = value;
    return 1;
}

static long power(long base, long exponent)
{
    unsigned long result = 1;
    for (; exponent > 0; exponent /= 2, base = (long)((unsigned long)base * base))
        if (exponent % 2)
            result *= base;
    return (long)result;
}

static long divisor(long one, long other)
{
    while (other > 0) {
        long rest = one % other;
        one = other;
        other = rest;
    }
    return one;
}

static const char *apply(char sign)
{
    long right, left;
    if (height < 2)
        return "too few numbers";
    right = stack[--height];
    left = stack[--height];
    switch (sign) {
    case '%':
        if (right <= 0)
            return "bad modulus";
        push(left % right);
        break;
    case '&':
        push(left & right);
        break;
    case '\'':
        push(divisor(left, right));
        break;
    case '(':
        push(right);
        push(left);
        break;
    case ')':
        push(power(left, right));
        break;
    case '*':
        if (__builtin_mul_overflow(left, right, &left))
            return "overflow";
        push(left);
        break;
    case '+':
        if (__builtin_add_overflow(left, right, &left))
            return "overflow";
        push(left);
        break;
    case '-':
        if (__builtin_sub_overflow(left, right, &left))
            return "overflow";
        push(left);
        break;
    case '/':
        if (right <= 0)
            return "bad divisor";
        push(left / right);
        break;
    default:
        return "unknown sign";
    }
    return NULL;
}

static int evaluate(const char *text, FILE *out)
{
    const char *error = NULL;
    height = 0;
    while (*text != '\0' && error == NULL) {
        char *end;
        if (isspace((unsigned char)*text)) {
            text++;
        } else if (isdigit((unsigned char)*text)) {
            error = push(strtol(text, &end, 0)) ? NULL : "too many numbers";
            text = end;
        } else {
            error = apply(*text++);
        }
    }
    if (error != NULL) {
        fprintf(stderr, "tally: %s\n", error);
        return 1;
    }
    for (int index = 0; index < height; index++)
        fprintf(out, index + 1 < height ? "%ld " : "%ld\n", stack[index]);
    return 0;
}

int main(int count, char **words)
{
    FILE *in = stdin, *out = stdout;
    char line[256];
    int next = 1, status = 0;
    for (; next + 1 < count && words[next][0] == '-'; next += 2) {
        if (strcmp(words[next], "-i") == 0)
            in = fopen(words[next + 1], "r");
        else if (strcmp(words[next], "-o") == 0)
            out = fopen(words[next + 1], "w");
        if (in == NULL || out == NULL) {
            perror(words[next + 1]);
            return 2;
        }
    }
    if (next == count)
        while (fgets(line, sizeof line, in) != NULL)
            status |= evaluate(line, out);
    for (; next < count; next++)
        status |= evaluate(words[next], out);
    return status;
}
