#include "support/test.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/outfile.h"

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

RUN_TESTS(cmocka_unit_test(only_a_published_file_replaces_the_old_one),
          cmocka_unit_test(failures_name_their_cause))
