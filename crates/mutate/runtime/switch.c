/* The switch of a program that the user's own command builds. command/harness.rs writes and reads the file CONTROL. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { REACHED = 1, INFECTED = 2, ACTIVE = 4 };

struct control {
    uint64_t passages, most_passages;
    unsigned char marks[];
};

__attribute__((weak, visibility("hidden"))) int __vs_switch(unsigned probe, int infects);

/* With system calls alone, since tests may replace the library's functions. */
static struct control *open_control(void)
{
    int saved_errno = errno;
    long file = syscall(SYS_openat, AT_FDCWD, CONTROL, O_RDWR);
    long memory = syscall(SYS_mmap, NULL, syscall(SYS_lseek, file, 0L, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0L);

    if (memory == -1)
        abort();
    syscall(SYS_close, file);
    errno = saved_errno;
    return (struct control *)memory;
}

static struct control *control;

/* Before a test can drop the right to open files. */
__attribute__((constructor)) static void start(void)
{
    if (!control)
        control = open_control();
}

int __vs_switch(unsigned probe, int infects)
{
    unsigned char mark = infects ? REACHED | INFECTED : REACHED;

    start();
    if (control->passages++ > control->most_passages)
        raise(SIGKILL);
    if ((control->marks[probe] & mark) != mark)
        __atomic_fetch_or(&control->marks[probe], mark, __ATOMIC_RELAXED);
    return infects && control->marks[probe] & ACTIVE;
}
