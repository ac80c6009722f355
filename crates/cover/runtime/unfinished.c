/* Counts the calls that never return, as after exit or longjmp. llvm-cov subtracts counts, so without this it would
 * take such a call for one that went on. Each program and each library has a copy of its own. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOOK __attribute__((weak, visibility("hidden")))

enum { SLOTS = 1 << 18 };

static struct slot {
    uintptr_t function;
    long running;
} slots[SLOTS];

static void count(void *address, long change)
{
    uintptr_t function = (uintptr_t)address, index = function >> 4, tries;

    for (tries = 0; tries < SLOTS; tries++, index++) {
        struct slot *slot = &slots[index % SLOTS];
        uintptr_t found = __atomic_load_n(&slot->function, __ATOMIC_RELAXED);
        if (!found)
            found = __sync_val_compare_and_swap(&slot->function, 0, function);
        if (!found || found == function) {
            __atomic_fetch_add(&slot->running, change, __ATOMIC_RELAXED);
            return;
        }
    }
}

HOOK void __cyg_profile_func_enter(void *function, void *caller);
HOOK void __cyg_profile_func_exit(void *function, void *caller);

void __cyg_profile_func_enter(void *function, void *caller)
{
    (void)caller;
    count(function, 1);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    (void)caller;
    count(function, -1);
}

/* Appends a line for each such function: how many calls, its address in its file, and that file.
 * There is always one, which says that the file ran. */
static int report(struct dl_phdr_info *module, size_t size, void *log)
{
    char program[4096] = "", line[4200];
    int index, is_ours = 0;

    (void)size;
    for (index = 0; index < module->dlpi_phnum; index++)
        is_ours |= (uintptr_t)slots - module->dlpi_addr - module->dlpi_phdr[index].p_vaddr < module->dlpi_phdr[index].p_memsz;
    if (!is_ours)
        return 0;
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1);
    for (index = 0; index < SLOTS; index++)
        if (slots[index].running != 0 || index == 0)
            syscall(SYS_write, *(int *)log, line,
                    snprintf(line, sizeof line, "%ld %lx %.4096s\n", slots[index].running,
                             (unsigned long)(slots[index].function - module->dlpi_addr),
                             *module->dlpi_name ? module->dlpi_name : program));
    return 1;
}

/* The tests may have stubs for open and write. */
__attribute__((destructor)) static void report_all(void)
{
    const char *scratch = getenv("VOUCHSAFE_COVER");
    char path[4096];
    int log;

    snprintf(path, sizeof path, "%s/unfinished.log", scratch ? scratch : "");
    if (scratch && (log = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND)) >= 0) {
        dl_iterate_phdr(report, &log);
        syscall(SYS_close, log);
    }
}
