/* What random programs share. A line has at most one decision or label, so its number names that. */
typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef unsigned u32;
void *memcpy(void *, const void *, unsigned long);
void *memmove(void *, const void *, unsigned long);
void *memset(void *, int, unsigned long);

struct record { u8 low, high; u16 half; u32 word; };
u8 g, bytes[8];
u32 words[2];
struct record shared;
static const u8 table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
static const struct record rows[3] = {{1, 2, 300, 7}, {4, 0, 5, 70000}, {2, 9, 0, 1}};
static void put(u8 *pointer, u8 value) { *pointer = value; }

/* The driver defines these: one keeps a pointer, and the other writes through it and to the globals. */
void keep(u8 *pointer);
int outside(void);

#ifndef NATIVE
volatile u8 port;
#define DECIDE(tree) tree
#define COND(index, test) (test)
#define COMPARE(index, value, with) ((value) with)
#define SELECT(value) value
#define ARM
#define NO_CASE
#define FORGET
#endif
