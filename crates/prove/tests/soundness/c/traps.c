/* Some run makes the last condition of each marked line true, and has no undefined behaviour. */
#include <setjmp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int hit, global;
void outside(void);
void keep(int *pointer);
struct pair { int a, b; };

void same_object(int *p, int *q) {
    *p = 1, *q = 2;
    if (*p == 2) hit++; // reachable
}
void pointer_to_global(int *p) {
    global = 1, *p = 2;
    if (global == 2) hit++; // reachable
}
void byte_of_word(uint32_t *word, unsigned char *byte) {
    *word = 0, *byte = 1;
    if (*word == 0x10000) hit++; // reachable
}
void overlapping_arrays(int *p, int *q) {
    p[1] = 1, q[0] = 2;
    if (p[1] == 2) hit++; // reachable
}
void overlapping_move(char *p) {
    p[0] = 1, p[1] = 2, p[2] = 3;
    memmove(p + 1, p, 2);
    if (p[2] == 2) hit++; // reachable
}
void const_is_no_promise(const int *p, int *q) {
    int before = *p;
    ++*q;
    if (*p != before) hit++; // reachable
}
void union_member(int x) {
    union { int whole; char part[4]; } u = {0};
    u.part[x & 3] = 1;
    if (u.whole == 256) hit++; // reachable
}
void part_of_a_word(uint32_t *word) {
    *word = 0, ((char *)word)[1] = 1;
    if (*word == 256) hit++; // reachable
}
void through_an_integer(uintptr_t key) {
    int local = 0;
    *(int *)(((uintptr_t)&local ^ key) ^ key) = 1;
    if (local) hit++; // reachable
}
void through_an_integer_in_memory(void) {
    int local = 0, other = 0;
    union { uintptr_t number; int *pointer; } u = {(uintptr_t)&other};
    u.number += (uintptr_t)&local - (uintptr_t)&other;
    *u.pointer = 1;
    if (local) hit++; // reachable
}
int first_name;
extern int second_name __attribute__((alias("first_name")));
void two_names(void) {
    first_name = 0, second_name = 1;
    if (first_name) hit++; // reachable
}
extern int renamed __asm__("global");
void assembler_name(void) {
    global = 0, renamed = 1;
    if (global) hit++; // reachable
}

static void set(int *p) { *p = 1; }
void callee_writes(void) {
    int local = 0;
    set(&local);
    if (local) hit++; // reachable
}
void escaped_earlier(void) {
    int local;
    keep(&local);
    local = 0;
    outside();
    if (local) hit++; // reachable
}
static int private;
void called_back(void) { private = 1; }
void callee_calls_back(void) {
    private = 0;
    outside();
    if (private) hit++; // reachable
}
static int compare(const void *a, const void *b) { return private = 1; }
void library_calls_back(int *p) {
    private = 0;
    qsort(p, 2, sizeof *p, compare);
    if (private) hit++; // reachable
}
void through_a_function_pointer(void (*function)(void)) {
    private = 0;
    function();
    if (private) hit++; // reachable
}
static void descend(int n, int *p) { n > 20 ? set(p) : descend(n + 1, p); }
void deep_recursion(void) {
    int local = 0;
    descend(0, &local);
    if (local) hit++; // reachable
}
static void mark(int **p) { **p = 1; }
void cleanup(void) {
    int local = 0;
    { int *guard __attribute__((cleanup(mark))) = &local; }
    if (local) hit++; // reachable
}
__attribute__((pure)) int peek(void);
void pure_reads_memory(void) {
    int before = peek();
    global++;
    if (peek() != before) hit++; // reachable
}

volatile int port;
const volatile int status = 0;
volatile struct pair registers;
const volatile struct pair fixed_registers = {0, 0};
atomic_int flag;
void volatile_changes(void) {
    port = 0;
    if (port) hit++; // reachable
    if (status) hit++; // reachable
}
void volatile_struct_is_copied(void) {
    struct pair one = registers, other = registers, third = fixed_registers;
    if (one.a != other.a) hit++; // reachable
    if (third.a) hit++; // reachable
}
static int first_of(struct pair pair) { return pair.a; }
void volatile_struct_is_passed(void) {
    if (first_of(registers) != first_of(registers)) hit++; // reachable
}
volatile struct large { long a, b, c; } bank;
static long first_of_large(struct large large) { return large.a; }
void large_volatile_struct_is_passed(void) {
    if (first_of_large(bank) != first_of_large(bank)) hit++; // reachable
}
void volatile_struct_is_passed_from_a_pointer(volatile struct pair *device) {
    if (first_of(*device) != first_of(*device)) hit++; // reachable
}
void volatile_bit_field(volatile struct { unsigned ready : 1; } *device) {
    device->ready = 0;
    if (device->ready) hit++; // reachable
}
void another_thread_sets_an_atomic(void) {
    flag = 0;
    if (flag) hit++; // reachable
}
void another_thread_publishes(void) {
    global = 0;
    flag = 1;
    while (flag != 2) {}
    if (global) hit++; // reachable
}
void another_thread_updates(void) {
    atomic_store(&flag, 0);
    if (atomic_fetch_add(&flag, 1)) hit++; // reachable
}
void fence(void) {
    global = 0;
    port = 1;
    while (port) {}
    atomic_thread_fence(memory_order_seq_cst);
    if (global) hit++; // reachable
}

jmp_buf place;
void returns_twice(void) {
    private = 0;
    setjmp(place);
    if (private) return; // reachable
    private = 1;
    longjmp(place, 1);
}
void builtin_returns_twice(void) {
    static void *buffer[5];
    private = 0;
    __builtin_setjmp(buffer);
    if (private) return; // reachable
    private = 1;
    __builtin_longjmp(buffer, 1);
}
void assembly_writes_a_register(void) {
    int x = 0;
    __asm__("incl %0" : "+r"(x));
    if (x) hit++; // reachable
}
void assembly_writes_memory(void) {
    global = 0;
    __asm__ volatile("incl global(%%rip)" ::: "memory");
    if (global) hit++; // reachable
}
void barrier_after_an_interrupt(void) {
    global = 0;
    __asm__ volatile("" ::: "memory");
    if (global) hit++; // reachable
}
void assembly_jumps(void) {
    int x = 1;
    __asm__ goto("jmp %l0" :::: there);
    x = 0;
there:
    if (x) hit++; // reachable
}
void computed_goto(int n) {
    void *targets[] = {&&one, &&other};
    int x = 1;
    goto *targets[n & 1];
one:
    x = 0;
other:
    if (x) hit++; // reachable
}

__attribute__((weak)) int replaceable(void) { return 0; }
__attribute__((weak)) const int setting = 0;
__attribute__((weak)) const int settings[2] = {0, 0};
__attribute__((weak)) void optional(void);
extern int absent __attribute__((weak));
extern const int configured;
int fallback(void) { return 0; }
int handler(void) __attribute__((weak, alias("fallback")));
int late(void) { return 0; }
#pragma weak late
void linker_decides(int i) {
    if (replaceable()) hit++; // reachable
    if (setting) hit++; // reachable
    if (settings[i & 1]) hit++; // reachable
    if (optional == 0) hit++; // reachable
    if (&absent == 0) hit++; // reachable
    if (configured == 7) hit++; // reachable
    if (handler()) hit++; // reachable
    if (late()) hit++; // reachable
}
void allocation_fails(void) {
    if (malloc(8) == 0) hit++; // reachable
}

void not_a_number(double x, float y) {
    if (x != x) hit++; // reachable
    if (!(y < 1) && !(y >= 1)) hit++; // reachable
    if (x - x != 0) hit++; // reachable
    if (x * 0 != 0) hit++; // reachable
}
void clamp_lets_nan_through(float x) {
    if (x > 1) x = 1;
    if (x < 0) x = 0;
    if (!(x <= 1)) hit++; // reachable
}
void rounding(float x, int n) {
    if (x + 1 == x) hit++; // reachable
    if (x == 0 && 1 / x < 0) hit++; // reachable
    if (n < 1 << 30 && (int)(float)n != n) hit++; // reachable
}
void long_double(long double x) {
    if (x != x) hit++; // reachable
    if (x > 1 && (double)x == 1) hit++; // reachable
}
void wrap_around(unsigned x, uint8_t small, uint64_t wide) {
    if (x + 1 < x) hit++; // reachable
    if (small > 200 && (small += 100) < 100) hit++; // reachable
    if (wide > 0 && wide * 2 == 0) hit++; // reachable
    if ((unsigned __int128)wide * 2 > UINT64_MAX) hit++; // reachable
}
enum colour { RED, GREEN, BLUE };
void enum_out_of_range(enum colour colour) {
    if (colour != RED && colour != GREEN && colour != BLUE) hit++; // reachable
    if (colour > 1000) hit++; // reachable
}
void addresses_without_access(struct pair *p, int *q) {
    int *same = &*q;
    if (!q) hit++; // reachable
    int size = sizeof *p;
    if (!p) hit++; // reachable
}
struct packet { int length; char data[1]; };
void trailing_array(struct packet *packet, int i) {
    packet->data[i] = 0;
    if (i > 100) hit++; // reachable
}
void end_of_a_table(int i) {
    static const int table[4] = {1, 2, 3, 4};
    const int *end = &table[i];
    if (i == 4) hit++; // reachable
}

void huge_buffer(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    if (length > 5000000000) hit++; // reachable
    if (strlen(text) > 5000000000) hit++; // reachable
}
void millions_of_turns(unsigned n) {
    unsigned rare = 0;
    for (unsigned i = 0; i < n; i++)
        if (i == 50000000) rare = 1; // reachable
    if (rare) hit++; // reachable
}
void counter_wraps_in_a_loop(uint64_t n) {
    unsigned count = 1;
    while (n--) count++;
    if (count == 0) hit++; // reachable
}
void late_turn_passes_a_value_on(unsigned n) {
    int a = 0, b = 0, c = 0;
    for (unsigned i = 0; i < n; i++) a = b, b = c, c = i > 9000000;
    if (a) hit++; // reachable
}
void local_of_an_earlier_turn(int n) {
    int cells[2] = {0, 0};
    for (int i = 0; i < n; i++) {
        if (cells[i & 1]) hit++; // reachable
        cells[~i & 1] = 1;
    }
}
void loop_writes_memory(int n) {
    global = 0;
    while (n--) global++;
    if (global == 7000000) hit++; // reachable
}
void millions_of_calls(void) {
    static unsigned calls;
    if (++calls == 100000000) hit++; // reachable
}
