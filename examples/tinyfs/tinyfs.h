/* A file system for a few small files, kept in chains of blocks. */
#ifndef TINYFS_H
#define TINYFS_H

enum { FS_FILES = 4, FS_BLOCKS = 8, FS_BLOCK_SIZE = 16, FS_NAME_SIZE = 8 };

enum fs_error {
    FS_NO_FILE = -1,
    FS_EXISTS = -2,
    FS_BAD_NAME = -3,
    FS_FULL = -4,
    FS_LOCKED = -5,
    FS_BAD_RANGE = -6,
    FS_CORRUPT = -7,
};

struct fs_entry {
    char name[FS_NAME_SIZE];
    int first_block, size, is_locked;
    unsigned char checksum;
};

struct fs {
    struct fs_entry entries[FS_FILES];
    int next_block[FS_BLOCKS];
    unsigned char blocks[FS_BLOCKS][FS_BLOCK_SIZE];
};

/* Each gives a count or 0, or else an fs_error. */
int fs_format(struct fs *fs);
int fs_free_blocks(const struct fs *fs);
int fs_create(struct fs *fs, const char *name);
int fs_size(struct fs *fs, const char *name);
int fs_write(struct fs *fs, const char *name, int offset, const char *data, int length);
int fs_read(struct fs *fs, const char *name, int offset, char *data, int length);
int fs_lock(struct fs *fs, const char *name, int is_locked);
int fs_rename(struct fs *fs, const char *name, const char *new_name);
int fs_remove(struct fs *fs, const char *name);

#endif
