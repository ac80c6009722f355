/* LMDB in the test's own folder, with a plain table and one of sorted duplicates. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lmdb.h"

enum { KEY_LIMIT = 511 };

static MDB_env *env;
static MDB_dbi tables[2];

static MDB_val *rig_value(MDB_val *value, const void *bytes, size_t size)
{
    value->mv_data = (void *)bytes;
    value->mv_size = size;
    return value;
}

#define VALUE(bytes, size) rig_value(&(MDB_val){0, NULL}, bytes, size)

static int rig_open(unsigned flags)
{
    MDB_txn *txn;
    int rc;

    mdb_env_close(env);
    env = NULL;
    if ((rc = mdb_env_create(&env)) || (rc = mdb_env_set_maxdbs(env, 4)) || (rc = mdb_env_set_mapsize(env, 16 << 20)) ||
        (rc = mdb_env_open(env, ".", flags | MDB_NOTLS, 0600)) || (rc = mdb_txn_begin(env, NULL, 0, &txn)))
        return rc;
    if ((rc = mdb_dbi_open(txn, "plain", MDB_CREATE, &tables[0])) ||
        (rc = mdb_dbi_open(txn, "duplicates", MDB_CREATE | MDB_DUPSORT, &tables[1]))) {
        mdb_txn_abort(txn);
        return rc;
    }
    return mdb_txn_commit(txn);
}

/* Walks a table from one end, and counts its pairs and their bytes. */
static int rig_scan(MDB_txn *txn, MDB_dbi table, MDB_cursor_op step, size_t *pairs, size_t *bytes)
{
    MDB_cursor *cursor;
    MDB_val key, value;
    int rc = mdb_cursor_open(txn, table, &cursor);

    *pairs = *bytes = 0;
    if (rc)
        return rc;
    while ((rc = mdb_cursor_get(cursor, &key, &value, step)) == 0)
        ++*pairs, *bytes += key.mv_size + value.mv_size;
    mdb_cursor_close(cursor);
    return rc == MDB_NOTFOUND ? 0 : rc;
}

/* Places a cursor, and then moves it once unless `then` is MDB_GET_CURRENT. */
static int rig_seek(MDB_txn *txn, MDB_dbi table, MDB_val *key, MDB_val *value, MDB_cursor_op how, MDB_cursor_op then)
{
    MDB_cursor *cursor;
    int rc = mdb_cursor_open(txn, table, &cursor);

    if (rc)
        return rc;
    rc = mdb_cursor_get(cursor, key, value, how);
    rc = rc ? rc : mdb_cursor_get(cursor, key, value, then);
    mdb_cursor_close(cursor);
    return rc;
}
