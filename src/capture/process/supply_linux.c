#include "capture/process/supply.h"

#include <sched.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/process/cgroups.h"
#include "capture/process/lines.h"
#include "capture/process/process.h"

/* In cores, or 0 for none. Version 2 has "max" for that, and version 1 has -1. */
static double read_quota(const char *directory, struct buffer *text)
{
    const char *both = read_kernel_file(directory, "cpu.max", text);
    double quota = (double)strtoll(both, NULL, 10);
    double period = (double)strtoll(skip_words(both, 1), NULL, 10);

    if (!*both) {
        quota = (double)strtoll(read_kernel_file(directory, "cpu.cfs_quota_us", text), NULL, 10);
        period = (double)strtoll(read_kernel_file(directory, "cpu.cfs_period_us", text), NULL, 10);
    }
    return quota > 0 && period > 0 ? quota / period : 0;
}

static bool read_stall(const char *directory, const char *name, uint64_t *stall)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    read_kernel_file(directory, name, &text);
    const char *total = strstr(lines_find(&text, "full") ?: "", "total=");
    *stall = total ? strtoull(total + strlen("total="), NULL, 10) * MICROSECOND : 0;
    return total;
}

void supply_read_cgroup(void *context, int directory)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct descriptor_path path = descriptor_path(directory);
    struct supply *supply = context;
    double quota = read_quota(path.text, &text);

    if (quota > 0 && (supply->quota == 0 || quota < supply->quota)) {
        read_kernel_file(path.text, "cpu.stat", &text);
        supply->quota = quota;
        supply->periods = lines_number(&text, "nr_periods");
        supply->throttled_periods = lines_number(&text, "nr_throttled");
    }
    if (supply->has_pressure)
        return;
    supply->has_pressure = read_stall(path.text, "memory.pressure", &supply->memory_stall);
    read_stall(path.text, "io.pressure", &supply->io_stall);
    /* Only the true root has no type. */
    supply->is_pressure_of_machine = !*read_kernel_file(path.text, "cgroup.type", &text);
}

static uint64_t read_queued_time(pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct proc_path threads = proc_path(pid, "task");
    CLEANUP(close_directory) DIR *directory = opendir(threads.text);
    uint64_t queued = 0;

    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        char name[32];
        snprintf(name, sizeof(name), "%.16s/schedstat", entry->d_name);
        if (*entry->d_name != '.')
            queued +=
                strtoull(skip_words(read_kernel_file(threads.text, name, &text), 1), NULL, 10);
    }
    return queued;
}

void process_read_supply(pid_t pid, struct supply *supply)
{
    struct process process = {0};
    cpu_set_t allowed;

    error_destroy(process_read(pid, &process));
    *supply = (struct supply){
        .time = clock_monotonic(),
        .cores = sched_getaffinity(pid, sizeof(allowed), &allowed) == 0
                     ? (unsigned)CPU_COUNT(&allowed)
                     : 0,
        .used = process.cpu_ticks * (uint64_t)(SECOND / sysconf(_SC_CLK_TCK)),
        .queued = read_queued_time(pid),
    };
    process_visit_cgroups(pid, "cpu", supply_read_cgroup, supply);
    if (supply->has_pressure)
        return;
    supply->is_pressure_of_machine = true;
    supply->has_pressure = read_stall("/proc/pressure", "memory", &supply->memory_stall);
    read_stall("/proc/pressure", "io", &supply->io_stall);
}
