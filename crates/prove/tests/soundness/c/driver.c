/* Runs each of `entries` on many inputs, and prints all that was met before any undefined behaviour. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

enum { RUNS = 4000, MOST_DECISIONS = 600, CONDITIONS = 4 };
static struct {
    char branches[CONDITIONS][2], vectors[1 << CONDITIONS][1 << CONDITIONS][2], has_range[CONDITIONS];
    long low[CONDITIONS], high[CONDITIONS];
} seen[LINES];
static sigjmp_buf stop;
static int fuel;
static u8 *kept;

static unsigned below(unsigned limit) {
    static unsigned long state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % limit;
}

static u8 any_byte(void) {
    static const u8 edges[] = {0, 0, 1, 15, 16, 100, 127, 128, 254, 255};
    return below(3) == 0 ? below(256) : below(2) ? below(10) : edges[below(sizeof edges)];
}

static void saw_branch(int line, int index, int value) { seen[line].branches[index][value] = 1; }

static void saw_vector(int line, unsigned evaluated, unsigned values, int outcome) {
    seen[line].vectors[evaluated][values][outcome] = 1;
    if (--fuel == 0) siglongjmp(stop, 1);
}

static void saw_value(int line, int index, long value) {
    int is_first = !seen[line].has_range[index];
    seen[line].has_range[index] = 1;
    if (is_first || value < seen[line].low[index]) seen[line].low[index] = value;
    if (is_first || value > seen[line].high[index]) seen[line].high[index] = value;
}

static void scramble(void *object, unsigned size) {
    int is_narrow = below(2);
    for (unsigned at = 0; at < size; at++) ((u8 *)object)[at] = is_narrow && at % 4 ? 0 : any_byte();
}

static void scramble_globals(void) {
    g = any_byte();
    scramble(bytes, sizeof bytes), scramble(words, sizeof words), scramble(&shared, sizeof shared);
}

void keep(u8 *pointer) { kept = pointer; }

int outside(void) {
    if (below(2)) scramble_globals();
    if (kept && below(2)) *kept = any_byte();
    return (i8)any_byte();
}

static void on_trap(int signal) { siglongjmp(stop, 1); }

static void run(entry *function) {
    static struct record own[2];
    scramble_globals(), scramble(own, sizeof own);
    u8 *objects[] = {bytes, (u8 *)words, (u8 *)&shared, (u8 *)&own[0], (u8 *)&own[1]};
    /* Four bytes lie behind each byte pointer. */
    u8 *one = objects[below(5)], *other = below(2) ? one : objects[below(5)];
    u8 *p = below(16) ? one + below(2) * below(5) : 0, *q = other + below(2) * below(5);
    u32 *wide[] = {&words[0], &words[1], &shared.word, &own[0].word, (u32 *)&own[1]};
    struct record *records[] = {&shared, &own[0], &own[1]};
    fuel = MOST_DECISIONS, kept = 0, switching = 0;
    if (!sigsetjmp(stop, 0)) function(any_byte(), any_byte(), p, q, wide[below(5)], records[below(3)]);
}

int main(void) {
    struct sigaction action = {.sa_handler = on_trap, .sa_flags = SA_NODEFER};
    sigaction(SIGILL, &action, 0), sigaction(SIGTRAP, &action, 0);
    for (unsigned number = 0; number < sizeof entries / sizeof *entries; number++)
        for (int count = 0; count < RUNS; count++) run(entries[number]);
    for (int line = 0; line < LINES; line++) {
        for (int index = 0; index < CONDITIONS; index++) {
            for (int value = 0; value < 2; value++)
                if (seen[line].branches[index][value]) printf("branch %d %d %d\n", line, index, value);
            if (seen[line].has_range[index])
                printf("range %d %d %ld %ld\n", line, index, seen[line].low[index], seen[line].high[index]);
        }
        for (int evaluated = 0; evaluated < 1 << CONDITIONS; evaluated++)
            for (int values = 0; values < 1 << CONDITIONS; values++)
                for (int outcome = 0; outcome < 2; outcome++)
                    if (seen[line].vectors[evaluated][values][outcome])
                        printf("vector %d %d %d %d\n", line, evaluated, values, outcome);
    }
}
