#include "capture/process/memory.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/process/lines.h"
#include "capture/process/mounts.h"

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

static void add_level(struct memory_gauge *gauge, int mount, const char *cgroup)
{
    CLEANUP(close_fd) int directory = -1;
    struct stat status;

    error_destroy(open_in_root(mount, cgroup, &directory));
    if (fstat(directory, &status) != 0)
        return;
    struct cgroup_level level = {directory, status.st_dev, status.st_ino};
    for (size_t i = 0; i < ARRAY_SIZE(dialects); i++) {
        if (faccessat(directory, dialects[i].limit, F_OK, 0) == 0)
            level.dialect = &dialects[i];
    }
    if (!level.dialect || has_level(gauge, &level))
        return;
    CLEANUP(error_cleanup) struct error *error = vec_push(&gauge->levels, level);
    if (!error)
        directory = -1;
}

void memory_gauge_add(struct memory_gauge *gauge, int mount, const char *cgroup)
{
    CLEANUP(free_pointer) char *path = strdup(cgroup);

    for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
        *end = '\0';
        add_level(gauge, mount, path);
    }
}

static bool is_hierarchy(const struct mount *mount, bool is_unified)
{
    if (is_unified)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 && has_option(mount->type_options, "memory");
}

/* Looks for the cgroup in what `viewer` has mounted. Either of us may be unable to see it. */
static void add_as_seen_by(struct memory_gauge *gauge, pid_t viewer, const char *cgroup,
                           bool is_unified)
{
    CLEANUP(mount_table_deinit) struct mount_table table = {0};

    mount_table_read(&table, viewer);
    vec_for_each (mount, &table.mounts) {
        const char *below = path_below(mount->root, cgroup);
        CLEANUP(close_fd) int top = -1;

        if (!below || !is_hierarchy(mount, is_unified) ||
            mount_table_find(&table, mount->point) != mount)
            continue;
        error_destroy(process_open_path(&(struct process){.pid = viewer}, mount->point, &top));
        if (top >= 0)
            memory_gauge_add(gauge, top, below);
    }
}

void memory_gauge_init(struct memory_gauge *gauge, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    *gauge = (struct memory_gauge){0};
    error_destroy(process_read_file(pid, "cgroup", &text));
    for_each_line (cgroup, &text) {
        strsep(&cgroup, ":");
        const char *controllers = strsep(&cgroup, ":");
        if (!cgroup || (*controllers && !has_option(controllers, "memory")))
            continue;
        add_as_seen_by(gauge, getpid(), cgroup, !*controllers);
        if (pid != getpid())
            add_as_seen_by(gauge, pid, cgroup, !*controllers);
    }
}

void memory_gauge_deinit(struct memory_gauge *gauge)
{
    vec_for_each (level, &gauge->levels)
        close(level->directory);
    vec_deinit(&gauge->levels);
}

/* "" if it cannot be read. */
static const char *read_text(const char *directory, const char *name, struct buffer *text)
{
    char path[64];

    snprintf(path, sizeof(path), "%s/%s", directory, name);
    buffer_clear(text);
    error_destroy(read_file(path, MB, text));
    return buffer_string(text);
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

    if (!isdigit((unsigned char)*read_text(directory.text, dialect->limit, &text)))
        return;
    uint64_t limit = strtoull(buffer_string(&text), NULL, 10);
    uint64_t used = strtoull(read_text(directory.text, dialect->usage, &text), NULL, 10);
    /* The statistics cost the kernel far more than those two. */
    if (excess(limit, used) >= room->bytes)
        return;
    read_text(directory.text, "memory.stat", &text);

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

    read_text("/proc", "meminfo", &text);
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

    read_text("/proc", "vmstat", &text);
    struct oom_kills kills = {.in_cgroup = -1, .on_machine = lines_number(&text, "oom_kill")};
    if (gauge->levels.count == 0)
        return kills;
    read_text(descriptor_path(own->directory).text, own->dialect->events, &text);
    if (lines_find(&text, "oom_kill"))
        kills.in_cgroup = (int64_t)lines_number(&text, "oom_kill");
    return kills;
}
