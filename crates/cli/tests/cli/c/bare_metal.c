#include <stdint.h>

struct uart { volatile uint32_t status, data; };
#define UART ((struct uart *)0x40011000)

int next_event(void);

int uart_send(uint8_t byte)
{
    if (!(UART->status & 0x80))
        return -1;
    UART->data = byte;
    return 0;
}

void require(int holds)
{
    if (!holds) {
        UART->data = '!';
        for (;;) {
        }
    }
}

void task(void)
{
    for (;;) {
        if (next_event() == 3)
            UART->data++;
    }
}

int cycles(int precise)
{
    int count = 0;
    if (precise) /* open: assembly is not modelled */
        __asm__ volatile("movl $1, %0" : "=r"(count));
    return count;
}
