/* Small records behind a PIN, as on a smart card. */
#include <stddef.h>

enum { VAULT_RECORDS = 4, VAULT_RECORD_SIZE = 24, VAULT_TRIES = 3 };
enum { VAULT_LOCKED = -1, VAULT_BLOCKED = -2, VAULT_WRONG_PIN = -3, VAULT_MISSING = -4, VAULT_INVALID = -5, VAULT_FULL = -6, VAULT_IO = -7 };

/* The platform's. It returns 0, or else has written nothing. */
int storage_write(void *to, const void *from, size_t size);

void vault_reset(int pin);
int vault_unlock(int pin);
void vault_lock(void);
int vault_put(int id, const void *data, size_t size);
/* Returns the record's size. */
int vault_get(int id, void *data);
int vault_erase(int id);
