#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct supply { int stable; long millivolts; };
struct __attribute__((packed)) frame { char tag; struct { int words[3]; } body; unsigned flag : 3; };

int sample(void);
struct supply supply(void);
int fill(int handle, void *buffer);
void emit(unsigned char level, float gain, const char *text, struct supply supply, ...);
_Noreturn void reset(void);

static int state;

int sum(int count) { int total = 0; while (count--) total += sample(); return total; }
long millivolts(void) { return supply().millivolts; }
int receive(void *buffer) { return fill(3, buffer) < 0 ? errno : 0; }
void announce(const char *text) { struct supply none = { 0, 0 }; emit(200, 0.1f, text, none, 1); }
int apply(int (*hook)(int), int value) { return hook(value); }
char *duplicate(const char *text) { char *copy = malloc(strlen(text) + 1); return copy ? strcpy(copy, text) : 0; }
void give_up(int code) { state = code; if (code == 1) reset(); if (code == 2) exit(code); }
void task(void) { for (;;) state += sample(); }
void halt(int really) { *(volatile int *)&state = 9; if (really) for (;;) {} }
unsigned status(void) { return *(volatile unsigned *)0x40020004; }
static int scale(int value) { return value * 2; }
int scaled(int value) { return scale(value) + 1; }
