#include "capture/process/memory.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/process/cgroups.h"
#include "capture/process/lines.h"

/* What each version of cgroups calls things. */
static const struct dialect {
    const char *limit;
    const char *usage;
    const char *events;
    const char *cache[2]; /* in memory.stat; neither counts tmpfs, which cannot be dropped */
    const char *dirty[2];
    const char *shared;
} dialects[] = {
    {"memory.max",
     "memory.current",
     "memory.events",
     {"inactive_file", "active_file"},
     {"file_dirty", "file_writeback"},
     "shmem"},
    {"memory.limit_in_bytes",
     "memory.usage_in_bytes",
     "memory.oom_control",
     {"total_inactive_file", "total_active_file"},
     {"total_dirty", "total_writeback"},
     "total_shmem"},
};

struct cgroup_level {
    int directory;
    dev_t device; /* these two are the same in every mount of it */
    ino_t inode;
    const struct dialect *dialect;
};

static bool has_level(const struct memory_gauge *gauge, const struct cgroup_level *wanted)
{
    vec_for_each (level, &gauge->levels) {
        if (level->device == wanted->device && level->inode == wanted->inode)
            return true;
    }
    return false;
}

static void add_level(void *context, int directory)
{
    struct memory_gauge *gauge = context;
    struct stat status;

    if (fstat(directory, &status) != 0)
        return;
    struct cgroup_level level = {.device = status.st_dev, .inode = status.st_ino};
    for (size_t i = 0; i < ARRAY_SIZE(dialects); i++) {
        if (faccessat(directory, dialects[i].limit, F_OK, 0) == 0)
            level.dialect = &dialects[i];
    }
    if (!level.dialect || has_level(gauge, &level) ||
        (level.directory = fcntl(directory, F_DUPFD_CLOEXEC, 0)) < 0)
        return;
    CLEANUP(error_cleanup) struct error *error = vec_push(&gauge->levels, level);
    if (error)
        close(level.directory);
}

void memory_gauge_add(struct memory_gauge *gauge, int mount, const char *cgroup)
{
    visit_cgroup_and_ancestors(mount, cgroup, add_level, gauge);
}

void memory_gauge_init(struct memory_gauge *gauge, pid_t pid)
{
    *gauge = (struct memory_gauge){0};
    process_visit_cgroups(pid, "memory", add_level, gauge);
}

void memory_gauge_deinit(struct memory_gauge *gauge)
{
    vec_for_each (level, &gauge->levels)
        close(level->directory);
    vec_deinit(&gauge->levels);
}

static uint64_t sum_of(const struct buffer *statistics, const char *const keys[2])
{
    return lines_number(statistics, keys[0]) + lines_number(statistics, keys[1]);
}

/* Leaves `charge` alone unless this level has less room. */
static void narrow_by_level(const struct cgroup_level *level, struct memory_room *room,
                            struct memory_charge *charge)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct descriptor_path directory = descriptor_path(level->directory);
    const struct dialect *dialect = level->dialect;

    if (!isdigit((unsigned char)*read_kernel_file(directory.text, dialect->limit, &text)))
        return;
    uint64_t limit = strtoull(buffer_string(&text), NULL, 10);
    uint64_t used = strtoull(read_kernel_file(directory.text, dialect->usage, &text), NULL, 10);
    /* The statistics cost the kernel far more than those two. */
    if (excess(limit, used) >= room->bytes)
        return;
    read_kernel_file(directory.text, "memory.stat", &text);

    uint64_t cache = sum_of(&text, dialect->cache), left = excess(limit, excess(used, cache));
    if (left >= room->bytes)
        return;
    *room = (struct memory_room){left, limit, sum_of(&text, dialect->dirty)};
    *charge = (struct memory_charge){limit, used, cache, lines_number(&text, dialect->shared)};
}

struct memory_room memory_gauge_read(const struct memory_gauge *gauge)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct memory_room room = {.bytes = UINT64_MAX};

    read_kernel_file("/proc", "meminfo", &text);
    if (lines_find(&text, "MemAvailable:"))
        room = (struct memory_room){.bytes = lines_number(&text, "MemAvailable:") * KB,
                                    .swap_bytes = lines_number(&text, "SwapFree:") * KB};
    vec_for_each (level, &gauge->levels)
        narrow_by_level(level, &room, &(struct memory_charge){0});
    return room;
}

struct memory_room process_memory_room(const struct process *process)
{
    CLEANUP(memory_gauge_deinit) struct memory_gauge gauge;

    memory_gauge_init(&gauge, process->pid);
    return memory_gauge_read(&gauge);
}

struct memory_charge memory_gauge_charge(const struct memory_gauge *gauge)
{
    struct memory_room room = {.bytes = INT64_MAX / 2}; /* version 1 has more for "no limit" */
    struct memory_charge charge = {0};

    vec_for_each (level, &gauge->levels)
        narrow_by_level(level, &room, &charge);
    return charge;
}

struct memory_charge process_memory_charge(pid_t pid)
{
    CLEANUP(memory_gauge_deinit) struct memory_gauge gauge;

    memory_gauge_init(&gauge, pid);
    return memory_gauge_charge(&gauge);
}

struct oom_kills memory_gauge_count_kills(const struct memory_gauge *gauge)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct cgroup_level *own = gauge->levels.items;

    read_kernel_file("/proc", "vmstat", &text);
    struct oom_kills kills = {.in_cgroup = -1, .on_machine = lines_number(&text, "oom_kill")};
    if (gauge->levels.count == 0)
        return kills;
    read_kernel_file(descriptor_path(own->directory).text, own->dialect->events, &text);
    if (lines_find(&text, "oom_kill"))
        kills.in_cgroup = (int64_t)lines_number(&text, "oom_kill");
    return kills;
}
