/* The runner for confirmation: it sandboxes itself, and reports in records that confirm/records.rs reads.
 *
 * Standard input holds two seccomp filters, each after its size: one for every process, and one more for each test. */
#define main main_for_people
#include "vouchsafe_test.c"
#undef main
#ifdef VS_UNITY
/* The standard output would look at its file first, which the sandbox forbids. */
#define putchar(c) fputc(c, stderr)
#include "unity.c"
#endif

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Only the build with coverage has these. */
char *__llvm_profile_begin_counters(void) __attribute__((weak));
char *__llvm_profile_end_counters(void) __attribute__((weak));
char *__llvm_profile_begin_bitmap(void) __attribute__((weak));
char *__llvm_profile_end_bitmap(void) __attribute__((weak));
uint64_t __llvm_profile_get_size_for_buffer(void) __attribute__((weak));
int __llvm_profile_write_buffer(char *) __attribute__((weak));
/* Defining this keeps out the code that would write a profile to a file. */
int __llvm_profile_runtime;

/* The status of a process that cannot do its part, as on a full disk. It says nothing about any test. */
enum { BROKEN = 105 };
enum { PROFILE_RECORD, COUNTERS_RECORD, BITMAP_RECORD, ENDING_RECORD, SURVEY_RECORD, TRIAL_RECORD };

struct filter {
    struct sock_fprog program;
    struct sock_filter code[BPF_MAXINSNS];
};

static struct filter every_process, each_test;
static int records;
static const struct vs_test *current;

static void insist(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        _exit(BROKEN);
    }
}

static void read_filter(struct filter *filter)
{
    uint32_t size;

    insist(syscall(SYS_read, 0, &size, sizeof size) == sizeof size && size <= sizeof filter->code
               && syscall(SYS_read, 0, filter->code, size) == size, "cannot read the sandbox's rules");
    filter->program.len = (unsigned short)(size / sizeof *filter->code);
    filter->program.filter = filter->code;
}

static void install(const struct filter *filter)
{
    insist(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter->program) == 0, "cannot enter the sandbox");
}

static void enter_sandbox(void)
{
    read_filter(&every_process);
    read_filter(&each_test);
    insist((records = dup(1)) >= 0 && dup2(2, 1) >= 0, "cannot set aside the output");
    insist(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "cannot enter the sandbox");
    install(&every_process);
}

/* These run before any constructor, in the order of linking. */
static vs_function before_the_source __attribute__((used, section(".preinit_array"))) = enter_sandbox;

static void send_record(int kind, int status, char *start, char *end)
{
    int32_t header[4] = { kind, current ? (int32_t)current->vs_line : 0, status, (int32_t)(end - start) };
    struct iovec parts[2] = { { header, sizeof header }, { start, (size_t)(end - start) } };

    insist(syscall(SYS_writev, records, parts, 2) == (long)sizeof header + (end - start), "cannot report");
}

/* Sends the index and the value of each item that is not zero: a test touches few of a large file's counters. */
static void send_nonzero(int kind, const char *start, const char *end, size_t item_size)
{
    size_t items = (size_t)(end - start) / item_size, used = 0, i;
    uint64_t *pairs = reserve(16 * items + 1);

    for (i = 0; i < items; i++) {
        uint64_t value = item_size == 1 ? (unsigned char)start[i] : ((const uint64_t *)start)[i];
        if (value != 0) {
            pairs[used++] = i;
            pairs[used++] = value;
        }
    }
    send_record(kind, 0, (char *)pairs, (char *)(pairs + used));
}

static void send_counts(void)
{
    send_nonzero(COUNTERS_RECORD, __llvm_profile_begin_counters(), __llvm_profile_end_counters(), 8);
    send_nonzero(BITMAP_RECORD, __llvm_profile_begin_bitmap(), __llvm_profile_end_bitmap(), 1);
}

static void prepare_child(void)
{
    install(&each_test);
    if (__llvm_profile_write_buffer)
        atexit(send_counts);
}

static void send_profile(void)
{
    size_t size = __llvm_profile_get_size_for_buffer();
    char *profile = reserve(size);

    insist(__llvm_profile_write_buffer(profile) == 0, "cannot write the profile");
    send_record(PROFILE_RECORD, 0, profile, profile + size);
}

/* Passes on the start of what the test printed, and empties the file so that no test uses up another's room. */
static void send_ending(int status)
{
    static char said[2048];
    long size = syscall(SYS_pread64, 2, said, sizeof said, 0);

    insist(!WIFEXITED(status) || WEXITSTATUS(status) != BROKEN, "a test cannot report");
    insist(size >= 0 && (size == 0 || (ftruncate(2, 0) == 0 && lseek(2, 0, SEEK_SET) == 0)), "cannot read the output");
    send_record(ENDING_RECORD, status, said, said + size);
}

static void confirm_tests(size_t count)
{
    size_t i;

    if (__llvm_profile_write_buffer)
        send_profile();
    for (i = 0; i < count; i++) {
        current = &__start_vs_tests[i];
        if (current->vs_body)
            send_ending(run_test(current, prepare_child));
    }
}
