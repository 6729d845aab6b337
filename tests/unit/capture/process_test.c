#include "capture/process/process.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/process/exit_watch.h"
#include "capture/process/mounts.h"
#include "capture/process/program.h"
#include "capture/process/settings.h"
#include "support/test.h"

static char folder[] = "/tmp/clrlens-test-XXXXXX";
static int root = -1;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void make_directory(const char *path)
{
    if (root < 0) {
        assert_non_null(mkdtemp(folder));
        atexit(remove_folder);
        root = open(folder, O_PATH | O_CLOEXEC);
    }
    assert_int_equal(mkdirat(root, path, 0700), 0);
}

static void make_file(const char *path, const char *text)
{
    CLEANUP(close_fd) int fd = openat(root, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(write_all(fd, text, strlen(text)), 0);
}

TEST(a_process_is_read_until_it_ends)
{
    struct process process;
    siginfo_t how;
    pid_t child = fork();

    if (child == 0)
        _exit(pause());
    assert_ok(process_read(child, &process));
    assert_int_equal(process.parent, getpid());
    assert_int_equal(process.uid, geteuid());
    assert_true(process_refresh(&process));

    struct process namesake = process;
    namesake.start_ticks--;
    assert_false(process_refresh(&namesake));

    kill(child, SIGKILL);
    waitid(P_PID, (id_t)child, &how, WEXITED | WNOWAIT);
    assert_false(process_refresh(&process));
    waitpid(child, NULL, 0);
    assert_fails(process_read(child, &process), "no such process");
}

static void assert_leads_to(const char *path, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer found = {0};
    CLEANUP(close_fd) int fd = -1;

    assert_ok(open_in_root(root, path, &fd));
    assert_ok(read_file(descriptor_path(fd).text, KB, &found));
    assert_string_equal(buffer_string(&found), text);
}

TEST(no_path_leads_out_of_a_root)
{
    int fd;

    make_directory("etc");
    make_file("etc/passwd", "inside");
    assert_int_equal(symlinkat("/etc", root, "absolute"), 0);
    assert_int_equal(symlinkat("../../../../etc/passwd", root, "etc/climbing"), 0);
    assert_int_equal(symlinkat("/proc/self/root", root, "magic"), 0);
    assert_int_equal(symlinkat("loop", root, "loop"), 0);

    assert_leads_to("/etc//./passwd", "inside");
    assert_leads_to("/absolute/passwd", "inside");
    assert_leads_to("/../../absolute/../etc/climbing", "inside");
    assert_fails(open_in_root(root, "/magic/etc/passwd", &fd), "No such file");
    assert_fails(open_in_root(root, "/loop", &fd), "Too many levels");
}

static struct memory_room room_of(const char *cgroup)
{
    CLEANUP(memory_gauge_deinit) struct memory_gauge gauge = {0};

    memory_gauge_add(&gauge, root, cgroup);
    return memory_gauge_read(&gauge);
}

TEST(the_tightest_ancestor_limits_a_cgroup_and_cache_is_free)
{
    make_directory("pod");
    make_file("pod/memory.max", "1000\n");
    make_file("pod/memory.current", "900\n");
    make_file("pod/memory.stat", "file 500\nshmem 200\ninactive_file 200\nactive_file 100\n");
    make_directory("pod/app");
    make_file("pod/app/memory.max", "max\n");
    make_file("pod/app/memory.current", "800\n");
    assert_int_equal(room_of("/pod/app").bytes, 400);
    assert_int_equal(room_of("/pod/app").cgroup_limit, 1000);

    make_directory("old");
    make_file("old/memory.limit_in_bytes", "500\n");
    make_file("old/memory.usage_in_bytes", "450\n");
    make_file("old/memory.stat", "inactive_file 1\ntotal_inactive_file 30\ntotal_active_file 5\n");
    assert_int_equal(room_of("/old").bytes, 85);
}

TEST(a_path_lies_on_the_last_of_the_deepest_mounts)
{
    CLEANUP(mount_table_deinit) struct mount_table table = {0};

    buffer_puts(&table.text, "2 1 0:2 / /my\\040data rw shared:1 - nfs4 host:/x rw,hard\n"
                             "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                             "3 1 0:3 / /tmp rw - tmpfs none rw\n"
                             "4 3 0:4 / /tmp rw,noexec - fuse.sshfs none rw\n"
                             "cut short");
    mount_table_parse(&table);
    assert_string_equal(mount_table_find(&table, "//./my data/x")->type, "nfs4");
    assert_string_equal(mount_table_find(&table, "/tmp")->type, "fuse.sshfs");
    assert_string_equal(mount_table_find(&table, "/tmpx")->type, "ext4");
    assert_true(has_option(mount_table_find(&table, "/tmp/")->options, "noexec"));
    assert_false(has_option("rw,noexec", "exec"));
}

static bool is_on(const char *variables)
{
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    for (const char *at = variables; *at; at++)
        buffer_u8(&environment, *at == '|' ? 0 : (uint8_t)*at);
    struct runtime_setting setting = runtime_setting_find(&environment, "X");
    return runtime_setting_is_on(&setting, true);
}

TEST(a_switch_is_read_as_the_runtime_reads_it)
{
    assert_false(is_on("DOTNET_X=00"));
    assert_false(is_on("DOTNET_X= 0x0 "));
    assert_false(is_on("DOTNET_X=|COMPlus_X=0"));
    assert_true(is_on("COMPlus_X=0|DOTNET_X=1"));
    assert_true(is_on("DOTNET_X=0a"));
    assert_true(is_on("DOTNET_X=off"));
    assert_true(is_on("DOTNET_XY=0"));
}

static void assert_ends(int signal, int code, const char *how)
{
    CLEANUP(exit_watch_deinit) struct exit_watch watch = {0};
    struct process process;
    struct process_end end;
    int gate[2];

    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(read(gate[0], &end, 1) == 1 ? code : 0);
    assert_ok(process_read(child, &process));
    exit_watch_init(&watch, &process);
    assert_false(exit_watch_check(&watch, &end));

    assert_int_equal(signal ? kill(child, signal) : write_all(gate[1], "", 1), 0);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    assert_true(exit_watch_check(&watch, &end));
    assert_string_equal(end.how, how);
    assert_int_equal(end.is_failure, signal || code);

    /* Only a recent kernel still knows then. */
    waitpid(child, NULL, 0);
    assert_true(exit_watch_check(&watch, &end));
    assert_string_equal(end.how, strcmp(end.how, "has ended") == 0 ? "has ended" : how);
    close(gate[0]);
    close(gate[1]);
}

TEST(the_end_of_a_process_is_told)
{
    assert_ends(0, 0, "exited with code 0");
    assert_ends(0, 7, "exited with code 7");
    assert_ends(SIGUSR1, 0, "was killed by SIGUSR1");
}

static void assert_named(const char *command, const char *name)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(buffer_deinit) struct buffer words = {0};

    for (const char *at = command; at <= command + strlen(command); at++)
        buffer_u8(&words, *at == '|' ? 0 : (uint8_t)*at);
    assert_string_equal(program_name(&words, &arena), name);
}

TEST(programs_are_named_after_what_they_run)
{
    assert_named("dotnet|Shop.dll|other.dll", "Shop");
    assert_named("/usr/bin/dotnet|exec|--depsfile|a.json|/srv/My Shop.Api.DLL", "My Shop.Api");
    assert_named("/srv/Shop.Api|plugin.dll", "Shop.Api");
    assert_named("dotnet|build", "dotnet");
    assert_named("", "");
}

TEST(a_bundled_runtime_has_its_version_in_the_configuration)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct process self;
    struct program program;

    make_directory("app");
    make_file("app/libcoreclr.so", "x");
    make_file(arena_printf(&arena, "app/%s.runtimeconfig.json", program_invocation_short_name),
              "{\"runtimeOptions\": {\"includedFrameworks\": ["
              "{\"name\": \"Microsoft.AspNetCore.App\", \"version\": \"8.0.2\"},"
              "{\"version\": \"8.0.1\", \"name\": \"Microsoft.NETCore.App\"}]}}");
    CLEANUP(close_fd) int fd = openat(root, "app/libcoreclr.so", O_RDONLY | O_CLOEXEC);
    void *library = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

    assert_ok(process_read(getpid(), &self));
    assert_ok(program_describe(&self, &arena, &program));
    munmap(library, 1);
    assert_string_equal(program.runtime ?: "", "8.0.1");
}

TEST(a_name_finds_one_program_or_lists_the_candidates)
{
    struct program running[] = {
        {1, true, "Shop", "dotnet", "dotnet Shop.dll"},
        {2, true, "shop", "shop", "./shop"},
        {3, true, "dotnet", "dotnet", "dotnet build"},
        {4, true, "Billing", "Billing", "./Billing"},
    };
    struct programs programs = {.found = {running, ARRAY_SIZE(running)}};
    pid_t pid;

    assert_ok(programs_find(&programs, "Shop.dll", &pid));
    assert_int_equal(pid, 1);
    assert_ok(programs_find(&programs, "billing", &pid));
    assert_int_equal(pid, 4);
    assert_fails(programs_find(&programs, "SHOP", &pid), "./shop");
    assert_fails(programs_find(&programs, "dotnet", &pid), "2 .NET processes");
    assert_fails(programs_find(&programs, "Biling", &pid), "Billing");
}

RUN_TESTS(cmocka_unit_test(a_process_is_read_until_it_ends),
          cmocka_unit_test(no_path_leads_out_of_a_root),
          cmocka_unit_test(the_tightest_ancestor_limits_a_cgroup_and_cache_is_free),
          cmocka_unit_test(a_path_lies_on_the_last_of_the_deepest_mounts),
          cmocka_unit_test(a_switch_is_read_as_the_runtime_reads_it),
          cmocka_unit_test(the_end_of_a_process_is_told),
          cmocka_unit_test(programs_are_named_after_what_they_run),
          cmocka_unit_test(a_bundled_runtime_has_its_version_in_the_configuration),
          cmocka_unit_test(a_name_finds_one_program_or_lists_the_candidates))
