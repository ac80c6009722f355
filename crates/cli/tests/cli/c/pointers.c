#include <stddef.h>
#include <stdint.h>

struct node { struct node *next; int key; };
struct timer { int ticks; };
struct motor { long turns; struct timer timer; };

static int shared;

int third_key_is(const struct node *list, int key)
{
    for (int skipped = 0; skipped < 2; skipped++) {
        if (!list)
            return -1;
        list = list->next;
    }
    return list && list->key == key;
}

int overlap(int *a, int *b)
{
    if (a == &shared)
        return 2;
    return a == b ? 1 : 0;
}

size_t count_zeros(const uint8_t *begin, const uint8_t *end)
{
    size_t zeros = 0;
    while (begin < end)
        if (*begin++ == 0)
            zeros++;
    return zeros == 3 ? 0 : zeros;
}

void on_tick(struct timer *timer)
{
    struct motor *motor = (struct motor *)((char *)timer - offsetof(struct motor, timer));
    if (timer->ticks > 5 && motor->turns == 9)
        motor->turns = 0;
}

int on_event(void *context)
{
    struct node *node = context;
    return node->next && node->next->key < -7;
}

int is_aligned(const uint32_t *word)
{
    if ((uintptr_t)word & 4)
        return 0;
    return *word > 10 ? 1 : 2;
}

struct ring { struct ring *next, *prev; };

int drain(struct ring *head)
{
    int taken = 0;
    for (; head->next != head; taken++) {
        struct ring *first = head->next;
        first->prev->next = first->next;
        first->next->prev = first->prev;
    }
    return taken == 2 ? -1 : taken;
}
