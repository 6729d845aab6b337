#include "capture/process/memory.h"

#include <ctype.h>

#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "capture/process/lines.h"

/* Of /proc/PID/mountinfo. */
enum {
    ROOT_FIELD = 3,
    MOUNT_POINT_FIELD = 4
};

/* What each version of cgroups calls things. */
static const struct dialect {
    const char *limit;
    const char *usage;
    const char *cache[2]; /* in memory.stat; neither counts tmpfs, which cannot be dropped */
} dialects[] = {
    {"memory.max", "memory.current", {"inactive_file", "active_file"}},
    {"memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file", "total_active_file"}},
};

/* "" if it cannot be read. */
static const char *read_text(const char *directory, const char *name, struct buffer *text)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    buffer_printf(&path, "%s/%s", directory, name);
    buffer_clear(text);
    error_destroy(read_file(buffer_string(&path), MB, text));
    return buffer_string(text);
}

static void narrow_by_level(const char *directory, const struct dialect *dialect,
                            struct memory_room *room)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    if (!isdigit((unsigned char)*read_text(directory, dialect->limit, &text)))
        return;
    uint64_t limit = strtoull(buffer_string(&text), NULL, 10);
    uint64_t used = strtoull(read_text(directory, dialect->usage, &text), NULL, 10);
    read_text(directory, "memory.stat", &text);
    uint64_t cache =
        lines_number(&text, dialect->cache[0]) + lines_number(&text, dialect->cache[1]);
    used -= MIN(cache, used);

    uint64_t left = limit - MIN(used, limit);
    if (left < room->bytes)
        *room = (struct memory_room){.bytes = left, .cgroup_limit = limit};
}

void cgroup_narrow_room(const char *mount, const char *cgroup, struct memory_room *room)
{
    CLEANUP(buffer_deinit) struct buffer directory = {0};

    buffer_printf(&directory, "%s%s", mount, cgroup);
    while (!directory.failed && directory.size >= strlen(mount)) {
        for (size_t i = 0; i < ARRAY_SIZE(dialects); i++)
            narrow_by_level(buffer_string(&directory), &dialects[i], room);
        const char *slash = strrchr(buffer_string(&directory), '/');
        if (!slash)
            break;
        directory.size = (size_t)(slash - directory.data);
    }
}

static bool lists_memory(const char *controllers)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};

    buffer_printf(&list, ",%s,", controllers);
    return strstr(buffer_string(&list), ",memory,");
}

/* The part of `cgroup` below `root`, or NULL if it lies elsewhere. */
static const char *path_below(const char *root, const char *cgroup)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    const char *below = strncmp(cgroup, root, length) == 0 ? cgroup + length : NULL;

    return below && (*below == '/' || !*below) && !starts_with(below, "/..") ? below : NULL;
}

/* Looks for the cgroup in what `viewer` has mounted. Either of us may be unable to see it. */
static void narrow_by_mounts(pid_t viewer, const char *cgroup, bool is_unified,
                             struct memory_room *room)
{
    CLEANUP(buffer_deinit) struct buffer mounts = {0};
    CLEANUP(buffer_deinit) struct buffer mount = {0};

    error_destroy(process_read_file(viewer, "mountinfo", &mounts));
    for_each_line (line, &mounts) {
        const char *type = skip_words(strstr(line, " - ") ?: "", 1);
        if (is_unified ? !starts_with(type, "cgroup2 ")
                       : !starts_with(type, "cgroup ") || !lists_memory(skip_words(type, 2)))
            continue;
        char *root = line + (skip_words(line, ROOT_FIELD) - line);
        const char *point = skip_words(line, MOUNT_POINT_FIELD);
        buffer_clear(&mount);
        buffer_printf(&mount, "/proc/%d/root%.*s", viewer, (int)strcspn(point, " "), point);
        const char *below = path_below(strsep(&root, " "), cgroup);
        if (below && !mount.failed)
            cgroup_narrow_room(buffer_string(&mount), below, room);
    }
}

struct memory_room process_memory_room(const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct memory_room room = {.bytes = UINT64_MAX};

    read_text("/proc", "meminfo", &text);
    if (lines_find(&text, "MemAvailable:"))
        room.bytes = lines_number(&text, "MemAvailable:") * KB;

    buffer_clear(&text);
    error_destroy(process_read_file(process->pid, "cgroup", &text));
    for_each_line (cgroup, &text) {
        strsep(&cgroup, ":");
        const char *controllers = strsep(&cgroup, ":");
        if (!cgroup || (*controllers && !lists_memory(controllers)))
            continue;
        narrow_by_mounts(getpid(), cgroup, !*controllers, &room);
        narrow_by_mounts(process->pid, cgroup, !*controllers, &room);
    }
    return room;
}
