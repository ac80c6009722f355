/* Part of bench.c: runs the written tests, to measure what they cover or to see what they make of mutants. */

static struct control {
    uint64_t passages, most_passages;
    unsigned char marks[];
} *control;
static uint64_t probe_count, is_armed_late;

/* The counters of a test's operation, and of all of it: in one turn and in all. */
static uint64_t *counted[2], *sums[2];

static void read_probes(void)
{
    probe_count = next();
    is_armed_late = next();
    control = control ? control : shared(sizeof *control + probe_count);
    control->most_passages = UINT64_MAX;
}

int __vs_switch(unsigned probe, int infects)
{
    unsigned char mark = infects ? REACHED | INFECTED : REACHED;

    if (!control || (is_armed_late && !is_started))
        return 0;
    if (control->passages++ > control->most_passages) {
        result->verdict = HANGS;
        _exit(0);
    }
    if ((control->marks[probe] & mark) != mark)
        control->marks[probe] |= mark;
    return infects && control->marks[probe] & ACTIVE;
}

static void add_counters(int is_beginning)
{
    for (size_t i = 0; i < counter_count; i++) {
        if (counters[i]) {
            counted[0][i] += is_beginning ? 0 : counters[i];
            counted[1][i] += counters[i];
            counters[i] = 0;
        }
    }
}

static void (*measured)(void);

static void run_measured(void)
{
    for (int i = 0; i < 2; i++)
        counted[i] = allocate(8 * counter_count);
    watch_call = add_counters;
    measured();
    vs_end_call();
    add_counters(1);
    /* The last turn of a sweep is cut short. Its calls are not checked, so they do not count. */
    for (size_t i = 0; !result->is_past_last_call && i < 2 * counter_count; i++)
        if (counted[i / counter_count][i % counter_count])
            sums[i / counter_count][i % counter_count] += counted[i / counter_count][i % counter_count];
}

static void put_verdict(void)
{
    char text[512];

    describe(text, sizeof text);
    put(result->verdict);
    put_bytes(text, result->verdict == PASSES ? 0 : strlen(text));
}

static void measure(void)
{
    for (int i = 0; i < 2; i++)
        sums[i] = memset(sums[i] ? sums[i] : shared(8 * counter_count + 8), 0, 8 * counter_count);
    measured = vs_tests[next()].run;
    run(run_measured);
    put_verdict();
    put(result->turn);
    for (int i = 0; i < 2; i++) {
        for (size_t counter = 0; counter < counter_count; counter++)
            if (sums[i][counter])
                put(counter), put(sums[i][counter]);
        put(UINT64_MAX);
    }
}

static uint64_t microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void survey(void)
{
    uint64_t start = microseconds();

    memset(control, 0, sizeof *control + probe_count);
    control->most_passages = UINT64_MAX;
    run(vs_tests[next()].run);
    put_verdict();
    control->most_passages = microseconds() - start;
    put_bytes(control, sizeof *control + probe_count);
}

static void run_trial(void)
{
    uint64_t failures_left = next(), active = next(), count;

    memset(control->marks, 0, probe_count);
    while (active-- > 0)
        control->marks[next()] = ACTIVE;
    for (count = next(); count > 0 && failures_left > 0; count--) {
        const struct vs_test *test = &vs_tests[next()];

        control->passages = 0;
        control->most_passages = next();
        cpu_milliseconds = (long)next();
        run(test->run);
        put(result->verdict);
        failures_left -= result->verdict != PASSES && result->verdict != INCONCLUSIVE;
    }
    take(3 * count);
    put(UINT64_MAX);
}
