#include <stdlib.h>

struct queue {
    int items[3];
    int count;
    int is_closed;
};

static int is_full(const struct queue *queue)
{
    if (queue->count > 3)
        return -1;
    return queue->count == 3;
}

struct queue *queue_create(void)
{
    return calloc(1, sizeof(struct queue));
}

void queue_shut(struct queue *queue)
{
    queue->is_closed = 1;
}

int queue_push(struct queue *queue, int item)
{
    if (queue->is_closed || is_full(queue))
        return 0;
    queue->items[queue->count++] = item;
    return 1;
}

int queue_share(const struct queue *queue, int parts)
{
    if (queue->count == 2)
        return 100 / parts;
    return 0;
}
