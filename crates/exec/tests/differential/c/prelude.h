/* What every case may use. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef unsigned long u64;

struct outcome { u64 result, state; char text[64]; };

#define CASE(name) struct outcome name(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h, u64 i, u64 j)

/* Eight of the arguments as two strings, `s` and `t`. */
#define TEXTS u64 words[] = {c, d, e, f, g, h, i, j}; char *s = (char *)words, *t = s + 32

static double as_double(u64 word) { union { u64 word; double real; } pun = {word}; return pun.real; }
static float as_float(u64 word) { union { unsigned word; float real; } pun = {word}; return pun.real; }
/* C promises nothing of a NaN's sign and payload. */
static u64 bits(double real) { union { double real; u64 word; } pun = {real}; return real != real ? 1 : pun.word; }
static u64 mix(u64 sum, u64 word) { return (sum ^ word ^ sum >> 29) * 0x9e3779b97f4a7c15; }
static int sign(int order) { return order < 0 ? -1 : order > 0 ? 1 : 0; }
static long place(const void *found, const void *start) { return found ? (char *)found - (char *)start : -1; }
