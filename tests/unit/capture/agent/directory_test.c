#include "capture/agent/directory.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/test.h"

enum {
    STRANGER = 12345
};

static char root_path[] = "/tmp/clrlens-directory-XXXXXX";
static int root;

static void make(const char *path, mode_t mode)
{
    assert_int_equal(mkdirat(root, path, 0700), 0);
    assert_int_equal(fchmodat(root, path, mode, 0), 0);
}

static struct error *open_as(const char *path, uid_t user)
{
    CLEANUP(close_fd) int directory = -1;

    return open_safe_directory(root, path, user, &directory);
}

TEST(private_and_sticky_directories_serve)
{
    make("private", 0755);
    make("private/sticky", 01777);
    assert_ok(open_as("/", geteuid()));
    assert_ok(open_as("/private", geteuid()));
    assert_ok(open_as("//private/./sticky/", geteuid()));
    assert_fails(open_as("/missing", geteuid()), "No such file");
}

TEST(nobody_else_may_be_able_to_rename_any_part)
{
    make("open", 0777);
    make("open/private", 0700);
    make("group", 0775);
    assert_fails(open_as("/open", geteuid()), "other users can replace");
    assert_fails(open_as("/open/private", geteuid()), "other users can replace");
    assert_fails(open_as("/group", geteuid()), "other users can replace");
}

TEST(the_owner_must_be_trusted)
{
    make("owned", 01777);
    if (fchownat(root, "owned", STRANGER, STRANGER, 0) < 0)
        skip();
    assert_fails(open_as("/owned", geteuid()), "other users can replace");
    assert_ok(open_as("/owned", STRANGER));
}

TEST(no_path_leads_out_of_the_root)
{
    make("real", 0755);
    assert_int_equal(symlinkat("/", root, "absolute"), 0);
    assert_int_equal(symlinkat("real", root, "relative"), 0);
    assert_fails(open_as("/absolute/tmp", geteuid()), "through a link");
    assert_fails(open_as("/relative", geteuid()), "through a link");
    assert_fails(open_as("/real/../..", geteuid()), "leads upwards");
}

static int create_root(__attribute__((unused)) void **state)
{
    root = mkdtemp(root_path) ? open(root_path, O_PATH | O_CLOEXEC) : -1;
    return root < 0;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

static int remove_root(__attribute__((unused)) void **state)
{
    close_fd(&root);
    return nftw(root_path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(private_and_sticky_directories_serve),
        cmocka_unit_test(nobody_else_may_be_able_to_rename_any_part),
        cmocka_unit_test(the_owner_must_be_trusted),
        cmocka_unit_test(no_path_leads_out_of_the_root),
    };

    return cmocka_run_group_tests(tests, create_root, remove_root);
}
