/* Records are appended to a log, which is compacted when it is full. */
#include "vault.h"

#include <string.h>

enum { LOG_LENGTH = 12 };

static struct record {
    int id;
    size_t size;
    unsigned char data[VAULT_RECORD_SIZE];
} records[LOG_LENGTH];
static int used, secret, tries_left, is_unlocked;

static struct record *find(int id)
{
    for (int i = 0; i < used; i++)
        if (records[i].id == id)
            return &records[i];
    return NULL;
}

static int count(void)
{
    int live = 0;

    for (int i = 0; i < used; i++)
        live += records[i].id != 0;
    return live;
}

static void compact(void)
{
    int kept = 0;

    for (int i = 0; i < used; i++)
        if (records[i].id != 0)
            records[kept++] = records[i];
    used = kept;
}

void vault_reset(int pin)
{
    secret = pin;
    tries_left = VAULT_TRIES;
    used = is_unlocked = 0;
}

int vault_unlock(int pin)
{
    if (tries_left == 0)
        return VAULT_BLOCKED;
    is_unlocked = pin == secret;
    tries_left = is_unlocked ? VAULT_TRIES : tries_left - 1;
    return is_unlocked ? 0 : VAULT_WRONG_PIN;
}

void vault_lock(void)
{
    is_unlocked = 0;
}

int vault_put(int id, const void *data, size_t size)
{
    struct record record = {id, size, {0}}, *old;

    if (!is_unlocked)
        return VAULT_LOCKED;
    if (id <= 0 || size > VAULT_RECORD_SIZE)
        return VAULT_INVALID;
    if (used == LOG_LENGTH)
        compact();
    old = find(id);
    if (!old && count() == VAULT_RECORDS)
        return VAULT_FULL;
    memcpy(record.data, data, size);
    if (storage_write(&records[used], &record, sizeof record) != 0)
        return VAULT_IO;
    used++;
    if (old)
        old->id = 0;
    return 0;
}

int vault_get(int id, void *data)
{
    const struct record *record = id > 0 ? find(id) : NULL;

    if (!is_unlocked)
        return VAULT_LOCKED;
    if (!record)
        return VAULT_MISSING;
    memcpy(data, record->data, record->size);
    return (int)record->size;
}

int vault_erase(int id)
{
    static const int none = 0;
    struct record *record = id > 0 ? find(id) : NULL;

    if (!is_unlocked)
        return VAULT_LOCKED;
    if (!record)
        return VAULT_MISSING;
    return storage_write(&record->id, &none, sizeof none) != 0 ? VAULT_IO : 0;
}
