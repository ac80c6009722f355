
/* Runs tests against a source with mutants, for confirm/rig.rs. The rest of standard input is the plan, in 32-bit words:
 * the number of probes, the source's variables, and then the trials. Without trials, it surveys every test. */

enum { REACHED = 1, INFECTED = 2, HUNG = 106 };

/* What a test's process tells this one. */
struct survey {
    uint64_t passages, microseconds;
    unsigned char marks[]; /* Those of the probes, and then whether each variable has changed. */
};

extern char __data_start[], _end[];
int __vs_switch(unsigned probe, int infects);

static struct survey *survey;
static const uint32_t *plan, *variables, *active;
static uint32_t probe_count, variable_count, active_count, milliseconds;
static uint64_t passages_left = UINT64_MAX;
static const struct vs_test *earlier;
static char *initial_data;

int __vs_switch(unsigned probe, int infects)
{
    uint32_t i;

    if (!running)
        return 0;
    if (survey) {
        survey->passages++;
        survey->marks[probe] |= infects ? REACHED | INFECTED : REACHED;
    } else if (passages_left-- == 0) {
        _exit(HUNG);
    }
    for (i = 0; i < active_count; i++)
        if (active[i] == probe)
            return infects != 0;
    return 0;
}

static void *mapped(size_t size, int sharing)
{
    void *memory = (void *)syscall(SYS_mmap, NULL, size + 1, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

    insist(memory != MAP_FAILED, "cannot get memory");
    return memory;
}

static const uint32_t *take(uint32_t words)
{
    return (plan += words) - words;
}

/* A variable is given by its distance from the switch, and its size. */
static char *variable(uint32_t index)
{
    return (char *)(uintptr_t)__vs_switch + (int32_t)variables[2 * index];
}

static char *initial_value(uint32_t index)
{
    return initial_data + (variable(index) - __data_start);
}

static void note_changed_variables(void)
{
    uint32_t i;

    for (i = 0; i < variable_count; i++)
        survey->marks[probe_count + i] = memcmp(variable(i), initial_value(i), variables[2 * i + 1]) != 0;
}

static void save_data(void)
{
    initial_data = mapped((size_t)(_end - __data_start), MAP_PRIVATE);
    memcpy(initial_data, __data_start, (size_t)(_end - __data_start));
}

static void prepare_survey(void)
{
    install(&each_test);
    if (variable_count) {
        save_data();
        atexit(note_changed_variables);
    }
}

/* After an earlier test, the stubs start afresh and the source's variables do not. */
static void prepare_trial(void)
{
    uint32_t i;

    install(&each_test);
    if (earlier) {
        save_data();
        run_body(running = earlier);
        for (i = 0; i < variable_count; i++)
            memcpy(initial_value(i), variable(i), variables[2 * i + 1]);
        memcpy(__data_start, initial_data, (size_t)(_end - __data_start));
    }
    start_timer(ITIMER_PROF, milliseconds / 1e3);
}

static uint64_t microseconds(void)
{
    struct timeval now;

    syscall(SYS_gettimeofday, &now, NULL);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_usec;
}

static void survey_tests(size_t count)
{
    size_t size = sizeof *survey + probe_count + variable_count, i;

    survey = mapped(size, MAP_SHARED);
    for (i = 0; i < count; i++) {
        uint64_t start = microseconds();
        int status;

        current = &__start_vs_tests[i];
        memset(survey, 0, size);
        status = current->vs_body ? run_test(current, prepare_survey) : IGNORED << 8;
        survey->microseconds = microseconds() - start;
        send_record(SURVEY_RECORD, 0, (char *)survey, (char *)survey + size);
        send_ending(status);
    }
}

/* Tests go by their place in the survey. */
static void run_trial(void)
{
    uint32_t failures_left, count, before;

    active = take(active_count = *take(1));
    failures_left = *take(1);
    before = *take(1);
    earlier = before == UINT32_MAX ? NULL : &__start_vs_tests[before];
    for (count = *take(1); count > 0; count--) {
        const uint32_t *test = take(3);
        int status;

        if (failures_left == 0)
            continue;
        current = &__start_vs_tests[test[0]];
        passages_left = (uint64_t)test[1] << 10;
        milliseconds = test[2];
        send_ending(status = run_test(current, prepare_trial));
        failures_left -= !WIFEXITED(status) || WEXITSTATUS(status) != PASSED;
    }
    send_record(TRIAL_RECORD, 0, NULL, NULL);
}

static void follow_plan(size_t count, size_t size)
{
    uint32_t trials;

    insist(syscall(SYS_read, 0, plan = mapped(size, MAP_PRIVATE), size) == (long)size, "cannot read the plan");
    probe_count = *take(1);
    variable_count = *take(1);
    variables = take(2 * variable_count);
    if ((trials = *take(1)) == 0)
        survey_tests(count);
    while (trials-- > 0)
        run_trial();
}

/* Its argument, if it has one, is the size of a plan. */
int main(int argc, char **argv)
{
    size_t count = prepare_tests();

    if (argc > 1)
        follow_plan(count, (size_t)atol(argv[1]));
    else
        confirm_tests(count);
    _exit(0);
}
