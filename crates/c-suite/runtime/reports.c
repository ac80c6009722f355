
/* Reports. With Unity, each test still has a process of its own, and Unity counts and reports. */
#ifdef VS_UNITY
#include "unity.h"

__attribute__((weak)) void setUp(void) {}
__attribute__((weak)) void tearDown(void) {}

static void run_body(const struct vs_test *test)
{
    Unity.TestFile = test->vs_file;
    Unity.CurrentTestName = test->vs_name;
    if (TEST_PROTECT()) {
        setUp();
        test->vs_body();
    }
    if (TEST_PROTECT())
        tearDown();
    if (Unity.CurrentTestFailed || Unity.CurrentTestIgnored)
        end_test(Unity.CurrentTestFailed ? FAILED_IN_UNITY : IGNORED);
}

static void begin_report(void)
{
    UnityBegin("");
}

static void report(const struct vs_test *test, int status)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;

    Unity.TestFile = test->vs_file;
    Unity.CurrentTestName = test->vs_name;
    Unity.CurrentTestLineNumber = (UNITY_LINE_TYPE)test->vs_line;
    Unity.NumberOfTests++;
    if (code == IGNORED)
        Unity.CurrentTestIgnored = 1;
    else if (code == FAILED_IN_UNITY)
        Unity.CurrentTestFailed = 1;
    else if (code != PASSED && TEST_PROTECT())
        UnityFail(WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above", Unity.CurrentTestLineNumber);
    UnityConcludeTest();
    fflush(stdout);
}

static int end_report(void)
{
    return UnityEnd() != 0;
}
#else
static unsigned long passed, failed;

static void run_body(const struct vs_test *test)
{
    test->vs_body();
}

static void begin_report(void) {}

static void report(const struct vs_test *test, int status)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) == PASSED) {
        passed++;
        return;
    }
    failed++;
    printf("%s:%ld: FAILED %s", test->vs_file, test->vs_line, test->vs_name);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        printf(": out of time (VS_CPU_SECONDS sets the limit)");
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        printf(": out of time (VS_WALL_SECONDS sets the limit)");
    else if (WIFSIGNALED(status))
        printf(": %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != FAILED && WEXITSTATUS(status) != STOPPED_UNASKED)
        printf(": exited with status %d", WEXITSTATUS(status));
    printf("\n");
    fflush(stdout);
}

static int end_report(void)
{
    printf("%lu passed, %lu failed\n", passed, failed);
    return failed != 0;
}
#endif
