/* As in traps.c, for the corners of the language and its library. `pair of N`: condition N has a masking pair. */
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int hit;
int decisions_as_values(int a, int b, double x) {
    hit = a && b; // reachable
    hit = a ? 1 : 2; // reachable
    hit = b ?: 2; // reachable
    hit = !(a || x); // reachable
    hit = __builtin_expect(a > 1 && b > 1, 0); // reachable
    (void)(a && b); // reachable
    char sized[a > 3 ? 2 : 1]; // reachable
    return a > 5 || b > 5; // reachable
}
void pair_only_by_masking(int x, int y) {
    if ((x || y) && x) hit++; // pair of 2
}
void pair_within_one_run(void) {
    for (int i = 0; i < 2; i++)
        if (i && hit) hit++; // pair of 0
}
void wide_cases(long n) {
    int x = 0;
    switch (n) {
    case 10 ... 100000: x = 1; break;
    case -0x100000000: x = 2;
    }
    if (x == 1 && n == 5000) hit++; // reachable
    if (x == 2) hit++; // reachable
}
void jump_into_a_loop(int n) {
    int x = 5, turns = 0;
    if (n) goto inside;
    for (x = 0; turns < 3; turns++) {
        if (x == 5) hit++; // reachable
    inside:;
    }
    if (!n && turns == 3) hit++; // reachable
}
void earlier_allocations(int n) {
    char *last = 0;
    while (n--) {
        char *fresh = __builtin_alloca(1);
        *fresh = 1;
        if (last && last != fresh) hit++; // reachable
        last = fresh;
    }
}
void bit_fields(int x) {
    struct { int sign : 1; unsigned rest : 3; } bits = {x, 7};
    if (bits.sign < 0) hit++; // reachable
    if (++bits.rest == 0) hit++; // reachable
}
void punned_float(float x) {
    uint32_t one, other;
    float sum = x + 0.0f;
    memcpy(&one, &x, 4), memcpy(&other, &sum, 4);
    if (x == sum && one != other) hit++; // reachable
}
void zero_length_copy(char *p, size_t n) {
    char buffer[4] = {1};
    memcpy(buffer, p, n);
    if (buffer[0] == 1) hit++; // reachable
    if (buffer[3] == 9) hit++; // reachable
}
static void set_all(int count, ...) {
    va_list list;
    va_start(list, count);
    while (count--) *va_arg(list, int *) = 1;
    va_end(list);
}
void variadic_callee(void) {
    int local = 0;
    set_all(1, &local);
    if (local) hit++; // reachable
}
void library_writes(const char *text, double x) {
    int local = 0;
    sscanf(text, "%d", &local);
    if (local) hit++; // reachable
    errno = 0;
    hit = sqrt(x);
    if (errno) hit++; // reachable
}
void library_points_into_a_local(void) {
    char text[4] = "abc";
    *strchr(text, 'b') = 0;
    if (!text[1]) hit++; // reachable
}
void errno_is_an_object(int *p) {
    errno = 0, *p = 1;
    if (errno) hit++; // reachable
}
static int counter;
static int *const fixed_pointer = &counter;
static int *const pointers[2] = {&hit, &counter};
void constant_pointers(int i) {
    counter = 0, *fixed_pointer = 1;
    if (counter) hit++; // reachable
    counter = 0, *pointers[i & 1] = 1;
    if (counter) hit++; // reachable
}
static const uint16_t halves[2][2] = {{0x0102, 0x0304}, {0x0506, 0x0708}};
void table_in_other_units(unsigned i, unsigned j) {
    uint16_t straddling;
    memcpy(&straddling, (const char *)halves + i % 7, 2);
    if (straddling == 0x0401) hit++; // reachable
    if (((const char *)halves)[i & 7] == 7) hit++; // reachable
    if (halves[i & 1][j & 1] == 0x0304) hit++; // reachable
    if ((&halves[1][1])[-(int)(j & 1)] == 0x0506) hit++; // reachable
}
struct large { long a, b, c; };
static struct large kept;
static struct large swapped(const struct large *from) { return (struct large){from->b, from->a, 0}; }
void result_replaces_its_source(void) {
    kept.a = 1, kept.b = 2;
    kept = swapped(&kept);
    if (kept.b == 1) hit++; // reachable
}
struct node { int tag; struct node *next; };
void list_with_a_cycle(struct node *node) {
    node->tag = 0, node->next->next->tag = 1;
    if (node->tag) hit++; // reachable
}
void back_to_the_container(void) {
    struct node node = {0};
    struct node **member = &node.next;
    ((struct node *)((char *)member - __builtin_offsetof(struct node, next)))->tag = 1;
    if (node.tag) hit++; // reachable
}
void builtins(int a, int b, unsigned u, double x) {
    int sum;
    if (__builtin_add_overflow(a, b, &sum)) hit++; // reachable
    if (u && __builtin_clz(u) == 31) hit++; // reachable
    if (__builtin_bswap32(u) == 1) hit++; // reachable
    if (!(fabs(x) >= 0)) hit++; // reachable
    if (x != x && fmin(x, 1) == 1) hit++; // reachable
    if (a % 2 == -1 && a >> 1 != a / 2) hit++; // reachable
}
extern char image_size[];
void addresses_are_the_linkers(void) {
    if ((intptr_t)&hit < 0) hit++; // reachable
    if ((uintptr_t)image_size == 0x400) hit++; // reachable
}
static int slow(void) { return 0; }
static int fast(void) { return 1; }
static void *choose(void) { return hit ? fast : slow; }
int chosen(void) __attribute__((ifunc("choose")));
void body_chosen_when_loading(void) {
    if (chosen()) hit++; // reachable
}
