#include "capture/process/tracker.h"

#include "base/file.h"
#include "base/units.h"
#include "capture/process/mounts.h"

/* Reading the list takes a lock in the process, and a broken stack has unknown addresses galore. */
#define SHORTEST_PAUSE (250 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)

enum {
    MOST_HASTY_SCANS = 64
};

struct tracked_mapping {
    struct live_mapping live;
    uint64_t id;
    int fd;
    bool is_present;
};

void tracker_init(struct tracker *tracker, const struct process *process, uint32_t number)
{
    *tracker = (struct tracker){*process, number, process_open_root(process->pid),
                                process_missing_file(process->pid)};
}

void tracker_deinit(struct tracker *tracker)
{
    vec_for_each (tracked, &tracker->described)
        close_fd(&tracked->fd);
    close_fd(&tracker->root);
    mapping_list_deinit(&tracker->latest);
    vec_deinit(&tracker->described);
    arena_deinit(&tracker->paths);
}

/* The mapping that was there at the last scan and holds the address, or NULL. */
static const struct live_mapping *find_latest(const struct tracker *tracker, uint64_t address)
{
    for (size_t low = 0, high = tracker->latest.mappings.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct live_mapping *live = &tracker->latest.mappings.items[middle];
        if (address < live->mapping.start)
            high = middle;
        else if (address >= live->mapping.end)
            low = middle + 1;
        else
            return live;
    }
    return NULL;
}

static bool is_same_mapping(const struct live_mapping *a, const struct live_mapping *b)
{
    return a->inode == b->inode && a->mapping.start == b->mapping.start &&
           a->mapping.end == b->mapping.end && a->mapping.file_offset == b->mapping.file_offset;
}

/* Assemblies are not kept open: there are hundreds, and they have no native symbols. */
static struct error *describe(struct tracker *tracker, struct native_emitter *emitter,
                              struct live_mapping live)
{
    vec_for_each (tracked, &tracker->described) {
        if (tracked->is_present && is_same_mapping(&tracked->live, &live))
            return NULL;
    }
    TRY_ALLOC(live.mapping.path = arena_string(&tracker->paths, live.mapping.path));
    TRY(vec_push(&tracker->described, (struct tracked_mapping){live, .fd = -1, true}));

    struct tracked_mapping *added = vec_last(&tracker->described);
    if (!is_assembly_path(live.mapping.path))
        added->fd = mapping_open(&tracker->process, &added->live);
    return native_emitter_mapping(emitter, tracker->number, &added->live.mapping, &added->id);
}

static struct error *scan(struct tracker *tracker, struct native_emitter *emitter)
{
    tracker->scanned_at = emitter->time;
    if (!process_refresh(&tracker->process))
        return NULL;
    error_destroy(mapping_list_read(&tracker->latest, tracker->process.pid));
    if (tracker->latest.mappings.count == 0)
        return NULL;

    vec_for_each (tracked, &tracker->described) {
        const struct live_mapping *now = find_latest(tracker, tracked->live.mapping.start);
        tracked->is_present &= now && is_same_mapping(now, &tracked->live);
    }
    vec_for_each (live, &tracker->latest.mappings) {
        if (*live->mapping.path)
            TRY(describe(tracker, emitter, *live));
    }
    return NULL;
}

/* Its offsets are the addresses themselves. */
static struct error *describe_kernel(struct tracker *tracker, struct native_emitter *emitter)
{
    static const struct native_mapping kernel = {KERNEL_START, UINT64_MAX, KERNEL_START,
                                                 KERNEL_PATH};

    return native_emitter_mapping(emitter, tracker->number, &kernel, &tracker->kernel_id);
}

struct error *tracker_note_stack(struct tracker *tracker, struct native_emitter *emitter,
                                 struct stack stack)
{
    int64_t pause = emitter->time - tracker->scanned_at;
    bool has_unknown = tracker->hasty_scans == 0;

    for (size_t i = 0; i < stack.depth; i++) {
        if (stack.addresses[i] < KERNEL_START)
            has_unknown = has_unknown || !find_latest(tracker, stack.addresses[i]);
        else if (!tracker->kernel_id)
            TRY(describe_kernel(tracker, emitter));
    }
    if (has_unknown && tracker->hasty_scans < MOST_HASTY_SCANS)
        tracker->hasty_scans++;
    else if (pause < (has_unknown ? SHORTEST_PAUSE : LONGEST_PAUSE))
        return NULL;
    return scan(tracker, emitter);
}

struct error *tracker_finish(struct tracker *tracker, struct native_emitter *emitter, bool repeats)
{
    vec_for_each (tracked, &tracker->described) {
        if (repeats && tracked->is_present)
            TRY(native_emitter_mapping(emitter, tracker->number, &tracked->live.mapping,
                                       &tracked->id));
    }
    if (repeats && tracker->kernel_id)
        TRY(describe_kernel(tracker, emitter));
    return scan(tracker, emitter);
}

bool tracker_is_in_code_heap(const struct tracker *tracker, uint64_t address)
{
    const struct live_mapping *live = find_latest(tracker, address);

    return live && live->is_code_heap;
}

static int open_known(const struct tracker *tracker, const char *path)
{
    CLEANUP(close_fd) int located = -1;
    const struct tracked_mapping *mapped = NULL;

    vec_for_each (tracked, &tracker->described) {
        if (is_assembly_path(path) || strcmp(tracked->live.mapping.path, path) != 0)
            continue;
        if (mapped && mapped->live.inode != tracked->live.inode)
            return -1;
        mapped = tracked;
    }
    if (mapped)
        return reopen_regular_file(mapped->fd);
    error_destroy(open_in_root(tracker->root, path, &located));
    return reopen_regular_file(located);
}

int tracker_open(const struct tracker *tracker, const char *path)
{
    int fd = open_known(tracker, path);

    return fd >= 0 ? fd : tracker->missing_file;
}
