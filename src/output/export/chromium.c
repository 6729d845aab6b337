#include "output/export/chromium.h"

#include <inttypes.h>

#include "base/units.h"
#include "output/json.h"

/*
 * Sampled stacks begin and end a little off the true times, and so would not nest with a thread's
 * spans. They get a thread of their own, with an id that no system gives.
 */
#define STACKS_TID_OFFSET 1000000000

/* A thread. */
struct track {
    uint32_t process;
    uint64_t tid;
    bool has_slices;
    struct flame flame;
};

void chromium_deinit(struct chromium *chromium)
{
    vec_deinit(&chromium->tracks);
    map_deinit(&chromium->track_index);
    vec_deinit(&chromium->edges);
}

static struct error *find_track(struct chromium *chromium, uint32_t process, uint64_t tid,
                                struct track **track)
{
    TRY(vec_entry(&chromium->tracks, &chromium->track_index, map_pair(process, (uint32_t)tid),
                  track));
    (*track)->process = process;
    (*track)->tid = tid;
    return NULL;
}

static void begin_event(struct chromium *chromium, char phase, uint32_t process, uint64_t tid)
{
    struct buffer *out = &chromium->file->pending;

    buffer_puts(out, chromium->event_count++ > 0 ? ",\n" : "{\"traceEvents\":[\n");
    buffer_puts(out, "{\"ph\":\"");
    buffer_putc(out, phase);
    buffer_puts(out, "\",\"pid\":");
    buffer_decimal(out, catalog_pid(chromium->catalog, process));
    buffer_puts(out, ",\"tid\":");
    buffer_decimal(out, tid);
}

static void append_microseconds(struct buffer *out, const char *key, int64_t nanoseconds)
{
    buffer_puts(out, key);
    json_number(out, (double)nanoseconds / 1e3);
}

static void append_names(struct buffer *out, const char *category, const char *name)
{
    buffer_puts(out, ",\"cat\":");
    json_string(out, category);
    buffer_puts(out, ",\"name\":");
    json_string(out, name);
}

struct error *chromium_slice(struct chromium *chromium, const struct slice *slice)
{
    static const char phases[] = {[SLICE_NESTED] = 'X', [SLICE_ASYNC] = 'b', [SLICE_INSTANT] = 'i'};
    struct buffer *out = &chromium->file->pending;
    uint64_t id = chromium->event_count;
    struct track *track;

    TRY(find_track(chromium, slice->process, slice->tid, &track));
    track->has_slices = true;
    begin_event(chromium, phases[slice->shape], slice->process, slice->tid);
    append_names(out, slice->category, slice->name);
    append_microseconds(out, ",\"ts\":", slice->start);
    if (slice->details.kind == VALUE_RECORD) {
        buffer_puts(out, ",\"args\":");
        json_value(out, &slice->details);
    }
    if (slice->shape == SLICE_NESTED)
        append_microseconds(out, ",\"dur\":", elapsed(slice->start, slice->end));
    if (slice->shape == SLICE_ASYNC) {
        buffer_printf(out, ",\"id\":%" PRIu64 "}", id);
        begin_event(chromium, 'e', slice->process, slice->tid);
        append_names(out, slice->category, slice->name);
        append_microseconds(out, ",\"ts\":", slice->end);
        buffer_printf(out, ",\"id\":%" PRIu64, id);
    }
    buffer_putc(out, '}');
    return outfile_drain(chromium->file);
}

static struct error *advance(struct chromium *chromium, struct track *track, struct stretch stretch)
{
    const struct export_subject *subject = chromium->subject;
    struct buffer *out = &chromium->file->pending;

    TRY(flame_advance(&track->flame, subject->tree, stretch, &chromium->edges));
    vec_for_each (edge, &chromium->edges) {
        begin_event(chromium, edge->opens ? 'B' : 'E', track->process,
                    track->tid + STACKS_TID_OFFSET);
        if (edge->opens)
            append_names(out, subject->metric, call_tree_frame(subject->tree, edge->node)->name);
        append_microseconds(out, ",\"ts\":", (int64_t)edge->at);
        buffer_putc(out, '}');
    }
    return outfile_drain(chromium->file);
}

struct error *chromium_stretch(struct chromium *chromium, uint32_t process, uint64_t tid,
                               struct stretch stretch)
{
    struct track *track;

    TRY(find_track(chromium, process, tid, &track));
    return advance(chromium, track, stretch);
}

static void name_thread(struct chromium *chromium, const struct track *track, bool is_for_stacks)
{
    struct buffer *out = &chromium->file->pending;

    begin_event(chromium, 'M', track->process,
                track->tid + (is_for_stacks ? STACKS_TID_OFFSET : 0));
    buffer_puts(out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
    if (track->tid > 0)
        buffer_printf(out, "Thread %" PRIu64, track->tid);
    else
        buffer_puts(out, "Process");
    buffer_printf(out, "%s\"}}", is_for_stacks ? " stacks" : "");
}

static void name_processes(struct chromium *chromium)
{
    struct buffer *out = &chromium->file->pending;

    for (uint32_t process = 0; process < chromium->catalog->processes.count; process++) {
        begin_event(chromium, 'M', process, 0);
        buffer_puts(out, ",\"name\":\"process_name\",\"args\":{\"name\":");
        json_string(out, chromium->catalog->processes.items[process].name ?: "Process");
        buffer_puts(out, "}}");
    }
}

struct error *chromium_finish(struct chromium *chromium)
{
    const struct export_subject *subject = chromium->subject;
    struct buffer *out = &chromium->file->pending;

    vec_for_each (track, &chromium->tracks) {
        if (track->has_slices)
            name_thread(chromium, track, false);
        if (track->flame.node != CALL_TREE_ROOT)
            name_thread(chromium, track, true);
        TRY(advance(chromium, track, FLAME_END));
    }
    name_processes(chromium);
    buffer_puts(out, "],\n\"displayTimeUnit\":\"ms\",\"otherData\":{\"title\":");
    json_string(out, subject->title);
    if (subject->caveat) {
        buffer_puts(out, ",\"caveat\":");
        json_string(out, subject->caveat);
    }
    buffer_puts(out, "}}\n");
    return NULL;
}

/* A tree has no time, so its weight is laid along the axis: a byte takes a nanosecond. */
struct error *chromium_write(const struct export_subject *subject, struct outfile *file)
{
    const struct call_tree *tree = subject->tree;
    struct process_identity process = {.pid = 1, .name = "A nanosecond stands for a byte"};
    const struct catalog catalog = {.processes = {&process, 1}};
    CLEANUP(chromium_deinit) struct chromium chromium = {file, subject, &catalog};

    for (uint32_t node = 0; (node = call_tree_next(tree, node)) != CALL_TREE_ROOT;)
        TRY(chromium_stretch(&chromium, 0, 0,
                             (struct stretch){0, tree->nodes.items[node].self, node}));
    return chromium_finish(&chromium);
}
