/* The last condition of a line marked with a kind is never true; `pair of N` is the dead pair of condition N. */
#include <stdint.h>
#include <string.h>

int hit;
struct motor { int duty, mode; };

void after_a_clamp(unsigned duty) {
    if (duty > 100) duty = 100;
    if (duty * 2 > 200) hit++; // infeasible
}
void after_a_clamp_in_memory(struct motor *motor) {
    if (motor->duty > 100) motor->duty = 100;
    motor->mode = 1;
    if (motor->duty > 100) hit++; // infeasible
}
void after_a_mask(unsigned x, uint8_t byte) {
    if ((x & 15) > 15) hit++; // infeasible
    if (x % 10 == 10) hit++; // infeasible
    if (byte >> 4 > 15) hit++; // infeasible
}
void implied(int x, int y, int z) {
    if (x > 10 && x < 5) hit++; // infeasible
    if (x < y && y < z && z < x) hit++; // infeasible
}
void coupled(int x, int y) {
    if ((x > 10 && x < 5) || y) hit++; // pair of 0
}
static int percent(int x) { return x < 0 ? 0 : x > 100 ? 100 : x; }
void range_of_a_callee(int x) {
    if (percent(x) > 100) hit++; // infeasible
}
static const uint8_t gains[4] = {1, 2, 4, 8};
static const struct motor presets[2] = {{10, 1}, {90, 2}};
void constant_table(unsigned i) {
    if (gains[i & 3] == 0) hit++; // infeasible
    if (presets[i % 2].duty > 90) hit++; // infeasible
}
void after_a_copy(struct motor *motor) {
    struct motor copy;
    memset(&copy, 0, sizeof copy);
    *motor = copy;
    if (motor->mode) hit++; // infeasible
}

void index_after_a_search(const int *values, unsigned count) {
    unsigned i = 0;
    while (i < count && values[i]) i++;
    if (i > count) hit++; // infeasible
}
void saturating_count(const char *text) {
    int count = 0;
    for (; *text; text++)
        if (count < 9) count++;
    if (count > 9) hit++; // infeasible
}
void ring_index(unsigned n) {
    unsigned head = 0;
    while (n--) head = (head + 1) % 8;
    if (head >= 8) hit++; // infeasible
}
void stays_even(unsigned n) {
    unsigned sum = 0;
    while (n--) sum += 2;
    if (sum & 1) hit++; // infeasible
}

void null_check_after_the_use(struct motor *motor) {
    hit = motor->duty;
    if (motor == 0) hit++; // undefined
}
void zero_check_after_the_division(int x, int y) {
    hit = x / y;
    if (y == 0) hit++; // undefined
}
void overflow_check_after_the_sum(int x) {
    if (x + 1 < x) hit++; // undefined
}
void bounds_check_after_the_read(unsigned i) {
    hit = gains[i];
    if (i >= 4) hit++; // undefined
}
void shift_check_after_the_shift(unsigned n) {
    hit = 1u << n;
    if (n > 31) hit++; // undefined
}

void floating_point(float x, uint8_t byte) {
    if (x > 2 && x < 1) hit++; // infeasible
    if (byte + 0.5 > 256) hit++; // infeasible
    if (x * x < 0) hit++; // infeasible
    if (x > 1) x = 1;
    if (x > 1.5f) hit++; // infeasible
}
