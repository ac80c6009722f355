/* A battery charger's control task: it parses frames from a host, reads sensors, and drives a PWM output. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAME_START 0x7E
#define CELL_COUNT 4
#define CELL_FULL_MV 4200
#define CELL_DEAD_MV 2500
#define TOO_HOT_CELSIUS 55
#define DUTY_MAX 1000

enum command { COMMAND_STOP = 1, COMMAND_START, COMMAND_SET_CURRENT };
enum phase { PHASE_IDLE, PHASE_TRICKLE, PHASE_BULK, PHASE_FAULT };
enum status { STATUS_OK, STATUS_SHORT_FRAME, STATUS_BAD_CHECKSUM, STATUS_REFUSED };

struct charger {
    enum phase phase;
    uint16_t target_ma;
    uint16_t duty;
    void (*on_fault)(int cell);
};

/* The board's drivers live elsewhere. */
int adc_read_cell(unsigned cell, uint16_t *millivolts);
int thermistor_celsius(void);
uint16_t shunt_milliamps(void);
void pwm_set(uint16_t duty);

static bool maintenance_mode;

static uint8_t crc8(const uint8_t *data, size_t length)
{
    uint8_t crc = 0xFF;

    for (size_t i = 0; i < length; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (uint8_t)(crc << 1 ^ (crc >> 7) * 0x31);
    }
    return crc;
}

enum status charger_receive(struct charger *charger, const uint8_t *frame, size_t length)
{
    if (length < 5 || frame[0] != FRAME_START)
        return STATUS_SHORT_FRAME;
    if (crc8(frame, 4) != frame[4])
        return STATUS_BAD_CHECKSUM;

    uint16_t value = (uint16_t)(frame[2] << 8 | frame[3]);
    switch (frame[1]) {
    case COMMAND_STOP:
        charger->phase = PHASE_IDLE;
        return STATUS_OK;
    case COMMAND_START:
        if (charger->phase == PHASE_FAULT && !maintenance_mode)
            return STATUS_REFUSED;
        charger->phase = PHASE_TRICKLE;
        return STATUS_OK;
    case COMMAND_SET_CURRENT:
        if (value < 100 || value > 3000)
            return STATUS_REFUSED;
        charger->target_ma = value;
        return STATUS_OK;
    default:
        return STATUS_REFUSED;
    }
}

static void enter_fault(struct charger *charger, int cell)
{
    charger->phase = PHASE_FAULT;
    charger->duty = 0;
    pwm_set(0);
    if (charger->on_fault != NULL)
        charger->on_fault(cell);
}

void charger_step(struct charger *charger)
{
    uint16_t lowest = UINT16_MAX;

    if (charger->phase == PHASE_IDLE || charger->phase == PHASE_FAULT)
        return;
    if (thermistor_celsius() >= TOO_HOT_CELSIUS) {
        enter_fault(charger, -1);
        return;
    }
    for (unsigned cell = 0; cell < CELL_COUNT; cell++) {
        uint16_t millivolts;
        if (adc_read_cell(cell, &millivolts) != 0 || millivolts > CELL_FULL_MV) {
            enter_fault(charger, (int)cell);
            return;
        }
        if (millivolts < lowest)
            lowest = millivolts;
    }

    charger->phase = lowest < CELL_DEAD_MV ? PHASE_TRICKLE : PHASE_BULK;
    uint16_t wanted = charger->phase == PHASE_TRICKLE ? charger->target_ma / 10 : charger->target_ma;
    if (shunt_milliamps() < wanted && charger->duty < DUTY_MAX)
        charger->duty++;
    else if (charger->duty > 0)
        charger->duty--;
    pwm_set(charger->duty);
}

/* This one has a defect, which the demo finds. */
int charger_peak(const int16_t *samples, size_t count)
{
    int peak = INT16_MIN;

    if (count == 0)
        return 0;
    for (size_t i = 0; i <= count; i++) {
        if (samples[i] > peak)
            peak = samples[i];
    }
    return peak;
}
