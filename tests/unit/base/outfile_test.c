#include "support/test.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/outfile.h"
#include "base/units.h"

static void write_and(bool publishes, const char *path, const char *text)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};

    assert_ok(outfile_init(&file, path));
    assert_ok(outfile_write(&file, text, strlen(text)));
    assert_ok(publishes ? outfile_publish(&file) : outfile_flush(&file));
}

static void assert_holds(const char *path, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};

    assert_ok(read_file(path, 100, &contents));
    assert_string_equal(buffer_string(&contents), text);
}

TEST(only_a_published_file_replaces_the_old_one)
{
    char directory[] = "/tmp/outfile-test-XXXXXX";
    struct stat status;

    assert_int_equal(chdir(mkdtemp(directory)), 0);
    write_and(true, "dump", "old");
    write_and(false, "dump", "abandoned");
    assert_holds("dump", "old");

    assert_int_equal(symlink("dump", "link"), 0);
    write_and(true, "link", "new");
    assert_holds("dump", "new");
    assert_int_equal(stat("dump", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    assert_int_equal(unlink("dump") | unlink("link"), 0);
    assert_int_equal(rmdir(directory), 0); /* so nothing else was left */
}

static struct error *publish_a_byte(const char *path)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};

    TRY(outfile_init(&file, path));
    TRY(outfile_write(&file, "x", 1));
    return outfile_publish(&file);
}

TEST(failures_name_their_cause)
{
    assert_fails(publish_a_byte("/dev/full"), "The disk is full");
    assert_fails(publish_a_byte("/no/such/folder/dump"), "No such file or directory");
    assert_fails(publish_a_byte("/tmp"), "Is a directory");
    assert_fails(publish_a_byte(""), "name is empty");
}

#define LARGE_FILE (8 * MB)

/* Each word is its own offset. Most are drained, some flushed, and some written in one piece. */
static struct error *publish_offsets(const char *path)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(buffer_deinit) struct buffer piece = {0};

    TRY(outfile_init(&file, path));
    for (uint64_t offset = 0; offset < LARGE_FILE; offset += sizeof(offset)) {
        buffer_u64(offset / MB == 5 ? &piece : &file.pending, offset);
        if (piece.size == MB)
            TRY(outfile_write(&file, piece.data, TAKE_AND_RESET(piece.size, 0)));
        TRY(offset == 4 * MB ? outfile_flush(&file) : outfile_drain(&file));
    }
    TRY(outfile_publish(&file));
    assert_int_equal(file.written, LARGE_FILE);
    return NULL;
}

TEST(a_large_file_is_whole_and_in_order_or_else_an_error)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    char path[] = "/tmp/outfile-test-XXXXXX";
    struct rlimit usual;

    close(mkstemp(path));
    assert_ok(publish_offsets(path));
    getrlimit(RLIMIT_FSIZE, &usual);
    for (rlim_t size = 3 * MB; size < LARGE_FILE; size += MB) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, usual.rlim_max});
        struct error *error = publish_offsets(path);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_fails(error, "File too large");
    }

    assert_ok(read_file(path, LARGE_FILE, &contents));
    assert_int_equal(contents.size, LARGE_FILE);
    for (uint64_t offset = 0; offset < LARGE_FILE; offset += sizeof(offset))
        assert_true(load_u64(contents.data + offset) == offset);
    unlink(path);
}

RUN_TESTS(cmocka_unit_test(only_a_published_file_replaces_the_old_one),
          cmocka_unit_test(failures_name_their_cause),
          cmocka_unit_test(a_large_file_is_whole_and_in_order_or_else_an_error))
