#include "capture/snapshot/fork_check.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/process/lines.h"
#include "capture/snapshot/seccomp.h"

/* A core copies about 2 GB of pages a second, and it can take 15 ms to be rid of the copy. */
#define RESERVE_PER_CORE (32 * MB)
#define BASIC_RESERVE (96 * MB)

#define AGENT_AND_STACKS (16 * MB)

enum {
    MOST_COPYING_CORES = 16, /* more would wait for each other's locks */
    BYTES_PER_PAGE_TABLE_BYTE = 512,
    STRICT_OVERCOMMIT = '2'
};

static uint64_t full_reserve(const struct process *process)
{
    cpu_set_t cores;
    int count = sched_getaffinity(process->pid, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                                            : MOST_COPYING_CORES;

    return BASIC_RESERVE + RESERVE_PER_CORE * (uint64_t)MIN(count, MOST_COPYING_CORES);
}

uint64_t fork_reserve(const struct process *process, struct memory_room room)
{
    return MIN(full_reserve(process), room.bytes / 2);
}

/* There must be room either for every page twice, or to see the danger coming. */
static struct error *check_room(const struct process *process, const struct buffer *status,
                                struct memory_room room)
{
    uint64_t at_once = process->resident_bytes / BYTES_PER_PAGE_TABLE_BYTE +
                       lines_number(status, "RssShmem:") * KB + AGENT_AND_STACKS;
    uint64_t needed = at_once + MIN(process->private_bytes, 2 * full_reserve(process));

    if (room.bytes >= needed)
        return NULL;
    return error_refused("a forked copy of process %d needs room for %s, and %s", process->pid,
                         human_bytes(needed).text, describe_room(room).text);
}

/* The copy would use up what the kernel is willing to promise, and the process's next mmap fail. */
static struct error *check_overcommit(const struct process *process, const struct buffer *status)
{
    CLEANUP(buffer_deinit) struct buffer mode = {0}, totals = {0};

    error_destroy(read_file("/proc/sys/vm/overcommit_memory", KB, &mode));
    if (*buffer_string(&mode) != STRICT_OVERCOMMIT)
        return NULL;
    TRY(read_file("/proc/meminfo", MB, &totals));
    uint64_t needed = lines_number(status, "VmData:") * KB + 2 * full_reserve(process);
    uint64_t left =
        excess(lines_number(&totals, "CommitLimit:"), lines_number(&totals, "Committed_AS:")) * KB;
    if (left >= needed)
        return NULL;
    return error_refused("a forked copy of process %d must commit %s, and strict overcommit leaves "
                         "only %s",
                         process->pid, human_bytes(needed).text, human_bytes(left).text);
}

/* Most descriptors of a service are sockets, whose links do not start with a slash. */
static bool reads_directly(pid_t pid, int directory, const char *fd)
{
    CLEANUP(buffer_deinit) struct buffer info = {0};
    char first, name[32];

    if (readlinkat(directory, fd, &first, 1) != 1 || first != '/')
        return false;
    snprintf(name, sizeof(name), "fdinfo/%.10s", fd);
    error_destroy(process_read_file(pid, name, &info));
    unsigned long flags = strtoul(lines_find(&info, "flags:") ?: "", NULL, 8);
    return flags & O_DIRECT && (flags & O_ACCMODE) != O_WRONLY;
}

/* A read that is under way may end in the copy's page, and the process never get it. See open(2).
 */
static struct error *check_direct_io(pid_t pid)
{
    CLEANUP(close_directory) DIR *fds = opendir(proc_path(pid, "fd").text);

    for (const struct dirent *entry; fds && (entry = readdir(fds));) {
        if (reads_directly(pid, dirfd(fds), entry->d_name))
            return error_refused("process %d reads a file with O_DIRECT (descriptor %s), and a "
                                 "fork could corrupt what it reads",
                                 pid, entry->d_name);
    }
    return NULL;
}

struct error *fork_check(const struct process *process, struct memory_room room)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};

    if (!process->pid)
        return error_hint(error_refused("the process is in a pid namespace that clrlens cannot "
                                        "see, so nothing could watch its memory"),
                          "Share that namespace, or run clrlens on the host.");
    TRY(process_read_file(process->pid, "status", &status));
    if (lines_number(&status, "HugetlbPages:") > 0)
        return error_refused("process %d uses reserved huge pages, of which a copy needs more",
                             process->pid);
    TRY(check_room(process, &status, room));
    TRY(check_overcommit(process, &status));
    TRY(check_direct_io(process->pid));
    return seccomp_check_fork(process);
}
