/* Does what its first argument names, and then prints that it has. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ON(name) if (strcmp(words[1], name) == 0)

static char block[1 << 20];

static void ignore(int number)
{
    (void)number;
}

static void *greet(void *text)
{
    puts(text);
    return NULL;
}

/* The second block can only be reached through the first. */
int guarded(int flag);
__asm__(".text\nguarded: xor %eax, %eax\ntest %edi, %edi\njz 1f\ninc %eax\n1: ret");

int main(int count, char **words)
{
    char *page = (char *)((unsigned long)guarded & ~4095UL);
    pthread_t thread;
    int status = 0;
    signal(SIGTRAP, ignore);
    ON("thread") status = pthread_create(&thread, NULL, greet, "hello") || pthread_join(thread, NULL);
    ON("child") status = fork() == 0 ? execl(words[2], "again", "nothing", NULL) : wait(&status) < 0 || status != 0;
    ON("call") guarded(1);
    ON("crash") *(volatile int *)(long)count = 1;
    ON("look") status = *(volatile unsigned char *)guarded == 0xcc;
    ON("spin") for (;;) continue;
    ON("stop") raise(SIGSTOP);
    ON("orphan") if (fork() == 0) pause();
    ON("print") while (write(1, block, sizeof block) > 0) continue;
    ON("fill") for (int file = 0; file < 100; file++) {
        char name[8];
        sprintf(name, "%d", file);
        status |= write(creat(name, 0600), block, sizeof block) < 0;
    }
    ON("allocate") status = mmap(NULL, 3UL << 30, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
    ON("breed") {
        for (int child = 0, made; child < 100 && status == 0; child++, status = made < 0)
            if ((made = fork()) == 0)
                _exit(0);
        while (wait(NULL) > 0)
            continue;
    }
    ON("load") status = dlopen(words[2], RTLD_NOW) == NULL;
    ON("map") status = mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, 0, 0) == MAP_FAILED;
    ON("start") status = chmod(words[2], 0700) * 0 + (execl(words[2], words[2], NULL) < 0);
    ON("read") status = open(words[2], O_RDONLY) < 0;
    ON("remove") status = unlink(words[2]) < 0 && open(words[2], O_WRONLY | O_TRUNC) < 0 && chmod(words[2], 0) < 0;
    ON("connect") {
        struct sockaddr_in address = { AF_INET, htons(atoi(words[2])), { htonl(INADDR_LOOPBACK) }, { 0 } };
        status = connect(socket(AF_INET, SOCK_STREAM, 0), &address, sizeof address) < 0;
    }
    ON("kill") status = kill(atoi(words[2]), SIGKILL) < 0;
    ON("raise") raise(SIGTRAP);
    ON("trap") __asm__("int3");
    ON("elsewhere") ((void (*)(void))rawmemchr(dlsym(RTLD_DEFAULT, "malloc"), 0xcc))();
    ON("patch") status = mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) < 0;
    ON("poke") status = pwrite(open("/proc/self/mem", O_WRONLY), "\xc3", 1, (long)guarded) < 0;
    ON("leap") ((int (*)(void))((char *)guarded + atoi(words[2])))();
    if (status == 0)
        puts("done");
    return status != 0;
}
