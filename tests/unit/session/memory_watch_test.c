#include "session/memory_watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "support/test.h"

static void write_number(int directory, const char *name, uint64_t number)
{
    CLEANUP(close_fd) int fd = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    assert_true(dprintf(fd, "%" PRIu64 "\n", number) > 0);
}

static bool trips_with(struct memory_watch *watch, int cgroup, uint64_t left)
{
    write_number(cgroup, "memory.current", GB - left);
    timer_start(&watch->timer, watch->loop, 0);
    assert_ok(loop_turn(watch->loop, NO_DEADLINE));
    return watch->has_tripped;
}

TEST(only_our_own_growth_ends_a_recording)
{
    char folder[] = "/tmp/clrlens-test-XXXXXX";
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(memory_watch_deinit) struct memory_watch watch = {0};
    CLEANUP(close_fd) int cgroup = open(mkdtemp(folder), O_PATH);

    write_number(cgroup, "memory.max", GB);
    memory_watch_start(&watch, &loop);
    memory_gauge_add(&watch.gauge, cgroup, "");
    assert_false(trips_with(&watch, cgroup, MB));

    void *growth = mmap(NULL, 40 * MB, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    assert_false(trips_with(&watch, cgroup, 30 * MB));
    assert_true(trips_with(&watch, cgroup, 8 * MB));
    munmap(growth, 40 * MB);
    remove_tree(folder);
}

RUN_TESTS(cmocka_unit_test(only_our_own_growth_ends_a_recording))
