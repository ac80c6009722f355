/* The runner that vouchsafe itself uses. It takes jobs and answers over a socket; bench.rs is the other side.
 * All is in words of 64 bits. */
#define VS_BENCH
#include "vouchsafe_model.c"

#include <sys/socket.h>
#include <time.h>

#include "script.h"

enum job { SCRIPT, MEASURE, SURVEY, TRIAL, PROFILE, NAMES };
enum instruction { CALL, RECOVER, TRY, TRIED, DECIDE, SKIP_UNLESS, REQUIRE_STATE };
enum event { GOAL, FEATURE, NEARER, POINT, STRUCK, FRAME, CALLS };
enum target { NO_FAULT, NTH, SITE };
enum { MOST_EVENTS = 8192, MOST_NATIVES = 1 << 16, MOST_FRAMES = 48, FEATURE_BITS = 1 << 22, SITES = 1 << 16, STACKS = 1 << 10 };
enum { CHANNEL = 4, LARGEST_MESSAGE = 1 << 30 };
enum { REACHED = 1, INFECTED = 2, ACTIVE = 4 };

extern const struct vs_script_model vs_model __attribute__((weak));
extern uint64_t __start___llvm_prf_cnts[] __attribute__((weak)), __stop___llvm_prf_cnts[] __attribute__((weak));
uint64_t __llvm_profile_get_size_for_buffer(void) __attribute__((weak));
int __llvm_profile_write_buffer(char *buffer) __attribute__((weak));

const uint64_t *vs_holes;
char *vs_data;

static const uint64_t *input;
static uint64_t *output;
static uint64_t *counters = __start___llvm_prf_cnts;
static size_t counter_count;

static uint64_t next(void)
{
    return *input++;
}

static const uint64_t *take(uint64_t words)
{
    return (input += words) - words;
}

static void put(uint64_t word)
{
    *output++ = word;
}

static void put_bytes(const void *bytes, size_t size)
{
    put(size);
    memcpy(output, bytes, size);
    output += (size + 7) / 8;
}

/* In the place of the C library's, whose message would be lost. Its line takes the place of a check's. */
void __assert_fail(const char *condition, const char *file, unsigned line, const char *function)
{
    char message[sizeof result->message];
    const char *name = strrchr(file, '/');

    snprintf(message, sizeof message, "%s:%u: %s asserts `%s`", name ? name + 1 : file, line, function, condition);
    stop(CRASHES, (int)line, message);
    _exit(1);
}

#include "script.c"
#include "trials.c"

static void do_job(void)
{
    switch (next()) {
    case SCRIPT:
        run_script();
        break;
    case MEASURE:
        measure();
        break;
    case SURVEY:
        survey();
        break;
    case TRIAL:
        run_trial();
        break;
    case NAMES:
        for (const struct vs_test *test = vs_tests; test->name; test++)
            put_bytes(test->name, strlen(test->name));
        break;
    default: {
        size_t size = __llvm_profile_get_size_for_buffer();
        char *profile = allocate(size);

        __llvm_profile_write_buffer(profile);
        put_bytes(profile, size);
    }
    }
}

static void receive(void *bytes, size_t size)
{
    if (recv(CHANNEL, bytes, size, MSG_WAITALL) != (ssize_t)size)
        _exit(0);
}

int main(void)
{
    prepare();
    /* What the code under test prints must not fill the jail. */
    require(freopen("/dev/null", "w", stdout) && freopen("/dev/null", "w", stderr), "/dev/null");
    counter_count = (size_t)(__stop___llvm_prf_cnts - counters);
    trace = shared(sizeof *trace);
    features = shared(FEATURE_BITS / 8);
    distances = shared(SITES);
    /* Shared memory costs a fork nothing, and leaves the heap to the code under test. */
    for (uint64_t *request = shared(LARGEST_MESSAGE), *answer = shared(LARGEST_MESSAGE), size;;) {
        receive(&size, sizeof size);
        require(size <= LARGEST_MESSAGE, "a request");
        receive(request, size);
        input = request;
        output = answer + 1;
        cpu_milliseconds = (long)next();
        read_guidance();
        read_probes();
        while (input < request + size / 8)
            do_job();
        *answer = 8 * (uint64_t)(output - answer - 1);
        require(send(CHANNEL, answer, *answer + 8, 0) == (ssize_t)*answer + 8, "an answer");
    }
}
