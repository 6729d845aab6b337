#include "capture/process/supply.h"

#include <fcntl.h>

#include "analysis/throttling.h"
#include "base/file.h"
#include "support/test.h"

/* Reads a cgroup whose files are given as names and contents, up to NULL. */
static void read_cgroup(struct supply *supply, const char *const *files)
{
    char path[] = "/tmp/clrlens-supply-XXXXXX";
    CLEANUP(close_fd) int directory = open(mkdtemp(path), O_PATH | O_CLOEXEC);

    for (; *files; files += 2) {
        CLEANUP(close_fd)
        int fd = openat(directory, files[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        assert_int_equal(write_all(fd, files[1], strlen(files[1])), 0);
    }
    supply_read_cgroup(supply, directory);
    remove_tree(path);
}

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(the_tightest_quota_and_the_nearest_pressure_count)
{
    struct supply supply = {0};

    read_cgroup(&supply,
                FILES("cpu.max", "max 100000\n", "cgroup.type", "domain\n", "memory.pressure",
                      "some avg10=0.00 total=9\nfull avg10=0 total=7\n"));
    read_cgroup(&supply, FILES("cpu.max", "50000 100000\n", "cpu.stat",
                               "usage_usec 1\nnr_periods 40\nnr_throttled 30\n", "memory.pressure",
                               "full total=1000\n"));
    read_cgroup(&supply, FILES("cpu.cfs_quota_us", "200000\n", "cpu.cfs_period_us", "100000\n"));
    read_cgroup(&supply, FILES("cpu.cfs_quota_us", "-1\n", "cpu.cfs_period_us", "100000\n"));
    assert_true(supply.quota == 0.5 && !supply.is_pressure_of_machine);
    assert_int_equal(supply.periods, 40);
    assert_int_equal(supply.throttled_periods, 30);
    assert_int_equal(supply.memory_stall, 7 * MICROSECOND);
}

static void assert_verdict(struct supply interval, const char *expected)
{
    CLEANUP(findings_deinit) struct findings findings = {0};

    interval.time = 10 * SECOND;
    interval.cores = 2;
    assert_ok(judge_throttling(&interval, &findings, NULL));
    assert_string_equal(findings.all.count > 0 ? severity_name(findings.all.items->severity) : "",
                        expected);
}

TEST(only_what_holds_a_process_back_is_a_finding)
{
    assert_verdict((struct supply){.quota = 1, .periods = 100, .throttled_periods = 2}, "");
    assert_verdict((struct supply){.quota = 1, .periods = 100, .throttled_periods = 10}, "note");
    assert_verdict((struct supply){.quota = 1, .periods = 100, .throttled_periods = 60}, "warning");
    assert_verdict((struct supply){.used = SECOND, .queued = 5 * SECOND}, "note");
    assert_verdict((struct supply){.used = 19 * SECOND, .queued = 50 * SECOND}, "");
    assert_verdict((struct supply){.memory_stall = 3 * SECOND}, "warning");
}

RUN_TESTS(cmocka_unit_test(the_tightest_quota_and_the_nearest_pressure_count),
          cmocka_unit_test(only_what_holds_a_process_back_is_a_finding))
