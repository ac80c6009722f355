/* Makes the calls listed on standard input, and prints the words of each outcome, or an empty line for a fault.
   Under the sanitizers each call has its own process, which a fault ends and whose globals are fresh. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAULTED = 77 };

static void on_trap(int number) { _exit(FAULTED); }
void __asan_on_error(void) { _exit(FAULTED); }
const char *__asan_default_options(void) { return "symbolize=0:detect_leaks=0"; }

static void make(const u64 *call) {
    const u64 *x = call + 1;
    errno = 0;
    union { struct outcome outcome; u64 words[sizeof(struct outcome) / 8]; } made = {
        cases[call[0]](x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9])};
    for (size_t index = 0; index < sizeof made / 8; index++) printf("%lu ", made.words[index]);
}

int main(void) {
    signal(SIGILL, on_trap);
    for (u64 call[11]; fread(call, sizeof call, 1, stdin); puts("")) {
#if __has_feature(address_sanitizer)
        int status;
        fflush(stdout);
        if (fork() == 0) {
            make(call);
            _exit(fflush(stdout));
        }
        if (wait(&status) < 0 || !WIFEXITED(status) || (WEXITSTATUS(status) && WEXITSTATUS(status) != FAULTED)) return 1;
#else
        make(call);
#endif
    }
}
