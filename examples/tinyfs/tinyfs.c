#include "tinyfs.h"

#include <string.h>

enum { END = -1, FREE = -2 };

static struct fs_entry *find(struct fs *fs, const char *name)
{
    for (int i = 0; i < FS_FILES; i++)
        if (strcmp(fs->entries[i].name, name) == 0)
            return &fs->entries[i];
    return NULL;
}

static struct fs_entry *find_file(struct fs *fs, const char *name)
{
    return name[0] ? find(fs, name) : NULL;
}

static int check_new_name(struct fs *fs, const char *name)
{
    if (name[0] == '\0' || strlen(name) >= FS_NAME_SIZE)
        return FS_BAD_NAME;
    return find(fs, name) ? FS_EXISTS : 0;
}

static int blocks_for(int size)
{
    return (size + FS_BLOCK_SIZE - 1) / FS_BLOCK_SIZE;
}

/* The caller has made sure that one is free. */
static int take_block(struct fs *fs)
{
    int block = 0;

    while (fs->next_block[block] != FREE)
        block++;
    fs->next_block[block] = END;
    memset(fs->blocks[block], 0, FS_BLOCK_SIZE);
    return block;
}

/* Lengthens the chain as far as the offset. */
static unsigned char *byte_at(struct fs *fs, struct fs_entry *entry, int offset)
{
    for (int *link = &entry->first_block;; link = &fs->next_block[*link]) {
        if (*link == END)
            *link = take_block(fs);
        if (offset < FS_BLOCK_SIZE)
            return &fs->blocks[*link][offset];
        offset -= FS_BLOCK_SIZE;
    }
}

static unsigned char checksum(struct fs *fs, struct fs_entry *entry)
{
    unsigned sum = 0;

    for (int i = 0; i < entry->size; i++)
        sum = sum * 31 + *byte_at(fs, entry, i);
    return (unsigned char)sum;
}

int fs_format(struct fs *fs)
{
    memset(fs, 0, sizeof *fs);
    for (int block = 0; block < FS_BLOCKS; block++)
        fs->next_block[block] = FREE;
    return 0;
}

int fs_free_blocks(const struct fs *fs)
{
    int count = 0;

    for (int block = 0; block < FS_BLOCKS; block++)
        count += fs->next_block[block] == FREE;
    return count;
}

int fs_create(struct fs *fs, const char *name)
{
    struct fs_entry *entry = find(fs, "");
    int error = check_new_name(fs, name);

    if (error)
        return error;
    if (!entry)
        return FS_FULL;
    *entry = (struct fs_entry){ .first_block = END };
    memcpy(entry->name, name, strlen(name) + 1);
    return 0;
}

int fs_size(struct fs *fs, const char *name)
{
    const struct fs_entry *entry = find_file(fs, name);

    return entry ? entry->size : FS_NO_FILE;
}

int fs_write(struct fs *fs, const char *name, int offset, const char *data, int length)
{
    struct fs_entry *entry = find_file(fs, name);

    if (!entry)
        return FS_NO_FILE;
    if (entry->is_locked)
        return FS_LOCKED;
    if (offset < 0 || length < 0 || length > FS_BLOCKS * FS_BLOCK_SIZE - offset)
        return FS_BAD_RANGE;
    int end = offset + length;
    if (blocks_for(end) - blocks_for(entry->size) > fs_free_blocks(fs))
        return FS_FULL;
    for (int i = 0; i < length; i++)
        *byte_at(fs, entry, offset + i) = (unsigned char)data[i];
    if (end > entry->size)
        entry->size = end;
    entry->checksum = checksum(fs, entry);
    return length;
}

int fs_read(struct fs *fs, const char *name, int offset, char *data, int length)
{
    struct fs_entry *entry = find_file(fs, name);

    if (!entry)
        return FS_NO_FILE;
    if (offset < 0 || length < 0 || offset > entry->size)
        return FS_BAD_RANGE;
    int is_intact = entry->checksum == checksum(fs, entry);
    if (!is_intact)
        return FS_CORRUPT;
    if (length > entry->size - offset)
        length = entry->size - offset;
    for (int i = 0; i < length; i++)
        data[i] = (char)*byte_at(fs, entry, offset + i);
    return length;
}

int fs_lock(struct fs *fs, const char *name, int is_locked)
{
    struct fs_entry *entry = find_file(fs, name);

    if (!entry)
        return FS_NO_FILE;
    entry->is_locked = is_locked;
    return 0;
}

int fs_rename(struct fs *fs, const char *name, const char *new_name)
{
    struct fs_entry *entry = find_file(fs, name);
    int error = check_new_name(fs, new_name);

    if (!entry)
        return FS_NO_FILE;
    if (error)
        return error;
    memcpy(entry->name, new_name, strlen(new_name) + 1);
    return 0;
}

int fs_remove(struct fs *fs, const char *name)
{
    struct fs_entry *entry = find_file(fs, name);

    if (!entry)
        return FS_NO_FILE;
    if (entry->is_locked)
        return FS_LOCKED;
    for (int block = entry->first_block, next; block != END; block = next) {
        next = fs->next_block[block];
        memset(fs->blocks[block], 0, FS_BLOCK_SIZE);
        fs->next_block[block] = FREE;
    }
    entry->name[0] = '\0';
    return 0;
}
