#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#undef close
#define write(fd, text) write(fd, text, sizeof(text))

struct port { int (*read)(void); };

int probe(const char *path)
{
    struct stat status;
    char byte;
    int number = 0, fd = open(path, O_RDONLY);

    if (stat(path, &status) != 0 || read(fd, &byte, 1) < 0 || write(fd, "x") < 0)
        return -1;
    printf("done\n");
    putchar('!');
    return fscanf(stdin, "%d", &number) + close(fd) + bind(fd, (struct sockaddr *)0, 0);
}

int say(const char *format, ...)
{
    va_list values;
    int length;

    va_start(values, format);
    length = vfprintf(stderr, format, values);
    va_end(values);
    return length;
}

void escape(void)
{
    static jmp_buf start;

    if (setjmp(start) == 0)
        longjmp(start, 1);
}

inline int twice(int value) { return 2 * value; }

/* The runtime needs libc's. */
int setitimer(void) { return 7; }

int main(void)
{
    if (fork() != 0)
        return 1;
}
