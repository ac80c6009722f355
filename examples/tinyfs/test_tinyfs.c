/* Runs the test that its argument names. Without one, it lists them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tinyfs.h"

static struct fs fs;
static char got[FS_BLOCKS * FS_BLOCK_SIZE];
static const char text[sizeof got] = "Pack my box with five dozen liquor jugs.";

#define EXPECT(condition) expect(condition, #condition)

static void expect(int holds, const char *condition)
{
    if (!holds) {
        printf("expected %s\n", condition);
        exit(EXIT_FAILURE);
    }
}

static void make_file(const char *name, int size)
{
    EXPECT(fs_create(&fs, name) == 0);
    EXPECT(fs_write(&fs, name, 0, text, size) == size);
}

static void starts_empty(void)
{
    EXPECT(fs_free_blocks(&fs) == FS_BLOCKS);
    EXPECT(fs_size(&fs, "") == FS_NO_FILE);
}

static void checks_names(void)
{
    EXPECT(fs_create(&fs, "") == FS_BAD_NAME);
    EXPECT(fs_create(&fs, "12345678") == FS_BAD_NAME);
    EXPECT(fs_create(&fs, "1234567") == 0);
    EXPECT(fs_create(&fs, "1234567") == FS_EXISTS);
}

static void holds_four_files(void)
{
    for (char name[] = "a"; name[0] < 'e'; name[0]++)
        EXPECT(fs_create(&fs, name) == 0);
    EXPECT(fs_create(&fs, "e") == FS_FULL);
}

static void reads_what_was_written(void)
{
    make_file("a", 40);
    EXPECT(fs_read(&fs, "a", 5, got, 100) == 35);
    EXPECT(memcmp(got, text + 5, 35) == 0);
    EXPECT(fs_read(&fs, "a", 41, got, 1) == FS_BAD_RANGE);
}

static void overwrites_in_place(void)
{
    make_file("a", 20);
    EXPECT(fs_write(&fs, "a", 1, "i", 1) == 1);
    EXPECT(fs_read(&fs, "a", 0, got, 4) == 4 && strcmp(got, "Pick") == 0);
    EXPECT(fs_size(&fs, "a") == 20);
}

static void fills_the_last_block(void)
{
    make_file("a", 7 * FS_BLOCK_SIZE);
    make_file("b", 1);
    EXPECT(fs_write(&fs, "b", 0, text, FS_BLOCK_SIZE) == FS_BLOCK_SIZE);
    EXPECT(fs_write(&fs, "b", FS_BLOCK_SIZE, text, 1) == FS_FULL);
    EXPECT(fs_write(&fs, "b", -1, text, 1) == FS_BAD_RANGE);
}

static void hides_removed_data(void)
{
    make_file("secret", 8);
    EXPECT(fs_remove(&fs, "secret") == 0);
    EXPECT(fs_create(&fs, "a") == 0 && fs_write(&fs, "a", 8, "x", 1) == 1);
    EXPECT(fs_read(&fs, "a", 0, got, 8) == 8 && got[0] == 0);
}

static void frees_on_remove(void)
{
    make_file("a", 40);
    EXPECT(fs_remove(&fs, "a") == 0);
    EXPECT(fs_free_blocks(&fs) == FS_BLOCKS);
    EXPECT(fs_size(&fs, "a") == FS_NO_FILE);
}

static void respects_locks(void)
{
    EXPECT(fs_create(&fs, "a") == 0 && fs_lock(&fs, "a", 1) == 0);
    EXPECT(fs_write(&fs, "a", 0, text, 1) == FS_LOCKED);
    EXPECT(fs_remove(&fs, "a") == FS_LOCKED);
}

static void renames(void)
{
    EXPECT(fs_create(&fs, "long") == 0 && fs_create(&fs, "b") == 0);
    EXPECT(fs_rename(&fs, "long", "b") == FS_EXISTS);
    EXPECT(fs_rename(&fs, "long", "c") == 0);
    EXPECT(fs_size(&fs, "c") == 0);
}

static void notices_damage(void)
{
    make_file("a", 8);
    fs.blocks[0][0] ^= 1;
    EXPECT(fs_read(&fs, "a", 0, got, 1) == FS_CORRUPT);
}

#define NAMED(test) { #test, test }

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {
    NAMED(starts_empty), NAMED(checks_names), NAMED(holds_four_files), NAMED(reads_what_was_written),
    NAMED(overwrites_in_place), NAMED(fills_the_last_block), NAMED(hides_removed_data), NAMED(frees_on_remove),
    NAMED(respects_locks), NAMED(renames), NAMED(notices_damage),
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        if (argc < 2) {
            puts(tests[i].name);
        } else if (strcmp(argv[1], tests[i].name) == 0) {
            fs_format(&fs);
            tests[i].run();
            return EXIT_SUCCESS;
        }
    }
    return argc < 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
