
/* The runner. */

extern struct vs_test __start_vs_tests[] __attribute__((weak)), __stop_vs_tests[] __attribute__((weak));

const char *__asan_default_options(void);
int __lsan_is_turned_off(void);

/* These run before the sanitizers are ready. Tests need not free what they make. */
__attribute__((no_sanitize_address)) const char *__asan_default_options(void) { return "allocator_may_return_null=1"; }
__attribute__((no_sanitize_address)) int __lsan_is_turned_off(void) { return 1; }

static double seconds_from(const char *variable, double otherwise)
{
    const char *text = getenv(variable);

    return text && atof(text) > 0 ? atof(text) : otherwise;
}

/* ASan's fork handlers cost more than a whole test, and only a program with threads needs them. */
static pid_t fork_quickly(void)
{
#if defined __GLIBC__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234
    return _Fork();
#else
    return fork();
#endif
}

/* Runs a test in a process of its own, and returns the status from waitpid. */
static int run_test(const struct vs_test *test, vs_function prepare)
{
    double cpu_seconds = seconds_from("VS_CPU_SECONDS", 2), wall_seconds = seconds_from("VS_WALL_SECONDS", 30);
    pid_t child = fork_quickly();
    int status;

    if (child == 0) {
        start_timer(ITIMER_PROF, cpu_seconds);
        start_timer(ITIMER_REAL, wall_seconds);
        if (prepare)
            prepare();
        running = test;
        errno = 0;
        run_body(test);
        require_expected_calls();
        end_test(PASSED);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        perror("cannot run a test");
        exit(2);
    }
    return status;
}

static int by_position(const void *first, const void *second)
{
    const struct vs_test *a = first, *b = second;
    int order = strcmp(a->vs_file, b->vs_file);

    return order ? order : (a->vs_line > b->vs_line) - (a->vs_line < b->vs_line);
}

static size_t prepare_tests(void)
{
    size_t count = ((uintptr_t)__stop_vs_tests - (uintptr_t)__start_vs_tests) / sizeof(struct vs_test);
    sigset_t none;

    /* Blocked and ignored signals are inherited, and would disable the time limits. */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGPROF, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    if (count > 0)
        qsort(__start_vs_tests, count, sizeof(struct vs_test), by_position);
    return count;
}

static const struct vs_test *find_test(const char *name, size_t count)
{
    size_t i;

    for (i = 0; i < count; i++)
        if (strcmp(__start_vs_tests[i].vs_name, name) == 0
            || (strncmp(__start_vs_tests[i].vs_name, "test_", 5) == 0 && strcmp(__start_vs_tests[i].vs_name + 5, name) == 0))
            return &__start_vs_tests[i];
    fprintf(stderr, "there is no test named %s\n", name);
    exit(2);
}

int main(int argc, char **argv)
{
    size_t count = prepare_tests(), chosen = argc > 1 ? (size_t)argc - 1 : count, i;

    begin_report();
    for (i = 0; i < chosen; i++) {
        const struct vs_test *test = argc > 1 ? find_test(argv[i + 1], count) : &__start_vs_tests[i];
        if (test->vs_body)
            report(test, run_test(test, NULL));
    }
    return end_report();
}
