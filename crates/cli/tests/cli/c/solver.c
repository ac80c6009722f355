#include <stdint.h>

int mixes_to(uint32_t x, uint32_t y)
{
    uint32_t mixed = (x ^ x >> 7) + (y ^ y << 3);
    if (mixed == 0x96A7B53C && (x ^ y) == 0x00FF00FF)
        return 1;
    return 0;
}

int checked(const uint8_t packet[6])
{
    uint8_t sum = 0;
    for (int i = 0; i < 6; i++)
        sum = (uint8_t)(sum * 3 + packet[i]);
    if (sum != 0xA5)
        return -1;
    return packet[0] == 0x10 && packet[5] == 0x77;
}

int halvings(uint32_t value)
{
    int count = 0;
    for (; value > 1; value /= 2)
        count++;
    return count == 23 ? 1 : 0;
}

int in_window(double speed)
{
    double energy = 0.5 * speed * speed;
    return energy > 7.0 && energy < 7.001;
}
