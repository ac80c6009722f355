#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct flags { bool ready : 1; signed int bias : 6; unsigned count : 17; };
union word { float real; uint32_t bits; uint8_t bytes[4]; };
struct pair { float x, y; };
struct big { long values[5]; };
struct message { uint16_t length; int16_t items[]; };
struct table { int used; short cells[900]; };

int step(struct flags *flags)
{
    if (flags->ready && flags->bias < -20 && flags->count == 70001)
        flags->count++;
    return flags->bias;
}

int pun(union word word)
{
    return word.bytes[0] == 9 && word.real > 100.0f; /* open: the low byte of 100.0f is not 9 */
}

struct pair larger(struct pair pair, struct big big)
{
    if (pair.x > pair.y && big.values[4] == -3)
        pair.y = pair.x;
    return pair;
}

int last_is_negative(const struct message *message)
{
    if (message->length < 3 || message->length > 8)
        return 0;
    return message->items[message->length - 1] < 0 ? 1 : 2;
}

int duplicate(struct table *copy, const struct table *table)
{
    memcpy(copy, table, sizeof *copy);
    return copy->used == 4 && copy->cells[1] == 5;
}
