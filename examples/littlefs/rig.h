/* littlefs on a flash device in RAM. Faults strike the flash_ functions. */
#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "lfs.h"

enum { BLOCK_SIZE = 512, BLOCKS = 256, MOST_BLOCKS = 272, NAME_LIMIT = 8, ATTRIBUTE_LIMIT = 64, FILE_LIMIT = 2600 };
enum geometry { USUAL, SHORT_LIVED, BYTEWISE, PAGED, NO_INLINING, CRAMPED };
enum mismatch { OTHER_BLOCK_COUNT, SHORTER_NAMES, SMALLER_FILES, SMALLER_ATTRIBUTES };

static lfs_t lfs;
static struct lfs_config config;
static uint8_t flash[MOST_BLOCKS][BLOCK_SIZE];
static bool is_mounted, is_worn_out;

static int flash_block_is_bad(void) { return 0; }
static int flash_flips_a_bit(void) { return 0; }
static int flash_wears_out(void) { return 0; }

static int flash_read(const struct lfs_config *c, lfs_block_t block, lfs_off_t offset, void *buffer, lfs_size_t size)
{
    assert(block < MOST_BLOCKS && offset + size <= BLOCK_SIZE && offset % c->read_size == 0 && size % c->read_size == 0);
    memcpy(buffer, &flash[block][offset], size);
    return 0;
}

static int flash_prog(const struct lfs_config *c, lfs_block_t block, lfs_off_t offset, const void *buffer, lfs_size_t size)
{
    assert(block < MOST_BLOCKS && offset + size <= BLOCK_SIZE && offset % c->prog_size == 0 && size % c->prog_size == 0);
    is_worn_out |= flash_wears_out();
    /* Blocks 0 and 1 cannot be replaced. */
    if (is_worn_out || (block > 1 && flash_block_is_bad()))
        return LFS_ERR_CORRUPT;
    for (lfs_size_t i = 0; i < size; i++)
        assert(flash[block][offset + i] == 0xff);
    memcpy(&flash[block][offset], buffer, size);
    flash[block][offset] ^= block > 1 && flash_flips_a_bit();
    return 0;
}

static int flash_erase(const struct lfs_config *c, lfs_block_t block)
{
    assert(block < MOST_BLOCKS);
    is_worn_out |= flash_wears_out();
    if (is_worn_out || (block > 1 && flash_block_is_bad()))
        return LFS_ERR_CORRUPT;
    memset(flash[block], 0xff, c->block_size);
    return 0;
}

static int flash_sync(const struct lfs_config *c)
{
    (void)c;
    return 0;
}

static int rig_unmount(void)
{
    int rc = is_mounted ? lfs_unmount(&lfs) : 0;

    is_mounted = is_worn_out = false;
    memset(&lfs, 0, sizeof lfs);
    return rc;
}

/* As after a loss of power: open files are not closed. */
static int rig_remount(void)
{
    int rc = rig_unmount();

    rc = rc ? rc : lfs_mount(&lfs, &config);
    is_mounted = rc == 0;
    return rc;
}

/* Rewrites the version in a new superblock, and the checksum of its commit. */
static void rig_stamp(uint8_t *block, uint32_t version)
{
    uint32_t offset = 4, tag = 0xffffffff, word;

    memcpy(block + 20, &version, 4);
    for (;; offset += 4 + (tag & 0x3ff)) {
        memcpy(&word, block + offset, 4);
        tag ^= lfs_frombe32(word);
        if ((tag >> 20 & 0x780) == LFS_TYPE_CCRC)
            break;
    }
    word = lfs_crc(0xffffffff, block, offset + 4);
    memcpy(block + offset + 4, &word, 4);
}

static int rig_format(enum geometry geometry, uint32_t version)
{
    static uint8_t buffers[3][BLOCK_SIZE];
    int rc;

    rig_unmount();
    config = (struct lfs_config){
        .read = flash_read, .prog = flash_prog, .erase = flash_erase, .sync = flash_sync,
        .read_size = 16, .prog_size = 16, .cache_size = 64, .block_size = BLOCK_SIZE, .block_count = BLOCKS,
        .block_cycles = -1, .lookahead_size = 16,
        .name_max = NAME_LIMIT, .attr_max = ATTRIBUTE_LIMIT, .file_max = FILE_LIMIT,
    };
    switch (geometry) {
    case USUAL:
        break;
    case SHORT_LIVED:
        config.block_cycles = 2;
        config.prog_size = 64;
        break;
    case BYTEWISE:
        config.read_size = config.prog_size = 1;
        config.lookahead_size = 64;
        config.block_cycles = 100;
        config.compact_thresh = (lfs_size_t)-1;
        break;
    case PAGED:
        config.read_size = config.prog_size = config.cache_size = BLOCK_SIZE;
        config.block_cycles = 4;
        config.inline_max = 32;
        break;
    case NO_INLINING:
        config.inline_max = (lfs_size_t)-1;
        config.compact_thresh = BLOCK_SIZE / 2;
        config.read_buffer = buffers[0], config.prog_buffer = buffers[1], config.lookahead_buffer = buffers[2];
        break;
    case CRAMPED:
        config.metadata_max = BLOCK_SIZE / 2;
        config.lookahead_size = 1;
        break;
    }
    memset(flash, 0, 2 * BLOCK_SIZE);
    rc = lfs_format(&lfs, &config);
    for (int block = 0; rc == 0 && version != LFS_DISK_VERSION && block < 2; block++)
        rig_stamp(flash[block], version);
    /* The superblock says how many there are. */
    config.block_count = geometry == USUAL ? BLOCKS : 0;
    return rc ? rc : rig_remount();
}

/* What a mount with other settings returns. The file system is mounted as before afterwards. */
static int rig_mount_with(enum mismatch mismatch)
{
    struct lfs_config other = config;
    int rc;

    other.block_count = mismatch == OTHER_BLOCK_COUNT ? BLOCKS - 1 : other.block_count;
    other.name_max -= mismatch == SHORTER_NAMES;
    other.file_max -= mismatch == SMALLER_FILES;
    other.attr_max -= mismatch == SMALLER_ATTRIBUTES;
    rig_unmount();
    rc = lfs_mount(&lfs, &other);
    return rig_remount() == 0 ? rc : 1;
}

/* The names in a directory, each with a `/` behind it. */
static int rig_list(const char *path, char *names)
{
    lfs_dir_t dir;
    struct lfs_info info;
    int rc = lfs_dir_open(&lfs, &dir, path);

    *names = 0;
    if (rc)
        return rc;
    while ((rc = lfs_dir_read(&lfs, &dir, &info)) > 0)
        strcat(strcat(names, info.name), "/");
    lfs_dir_close(&lfs, &dir);
    return rc;
}

/* Opens and closes a file with a buffer of ours and one attribute, which the flags have read or written. */
static int rig_touch(const char *path, int flags, uint8_t type, void *value, lfs_size_t size)
{
    static uint8_t buffer[BLOCK_SIZE];
    struct lfs_attr attribute = {type, value, size};
    struct lfs_file_config own = {buffer, &attribute, 1};
    lfs_file_t file;
    int rc = lfs_file_opencfg(&lfs, &file, path, flags, &own);

    return rc ? rc : lfs_file_close(&lfs, &file);
}

/* Writes to new files until that fails, cuts the power, removes them, and returns the error. */
static int rig_overflow(void)
{
    static const uint8_t chunk[FILE_LIMIT];
    static lfs_file_t files[MOST_BLOCKS];
    char name[16];
    int rc = 0, made = 0;

    for (; rc >= 0; made++) {
        snprintf(name, sizeof name, "/%d", made);
        rc = lfs_file_open(&lfs, &files[made], name, LFS_O_WRONLY | LFS_O_CREAT);
        if (rc)
            break;
        rc = lfs_file_write(&lfs, &files[made], chunk, sizeof chunk);
    }
    if (rig_remount())
        return 1;
    while (made-- > 0) {
        snprintf(name, sizeof name, "/%d", made);
        if (lfs_remove(&lfs, name))
            return 1;
    }
    /* lfs_file_open has this word for it. */
    return rc == LFS_ERR_NAMETOOLONG ? LFS_ERR_NOSPC : rc;
}

/* The blocks that are in use for nothing, if the root is empty. Only wear makes the superblock take more than two. */
static int rig_lost_blocks(void)
{
    char names[256];
    int rc = rig_remount();

    rc = rc ? rc : lfs_fs_mkconsistent(&lfs);
    rc = rc ? rc : rig_list("/", names);
    if (rc || strcmp(names, "./../") != 0 || config.block_cycles > 0)
        return rc;
    return lfs_fs_size(&lfs) - 2;
}

static int rig_count_block(void *count, lfs_block_t block)
{
    assert(block < MOST_BLOCKS);
    ++*(int *)count;
    return 0;
}

static int rig_refuse_block(void *count, lfs_block_t block)
{
    (void)block;
    return --*(int *)count == 0 ? LFS_ERR_INVAL : 0;
}
