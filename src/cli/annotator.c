#include "cli/annotator.h"

#include "analysis/heap/declarations.h"
#include "capture/process/tracker.h"
#include "symbols/symbolizer.h"

struct watched {
    uint32_t pid; /* in the trace */
    struct process process;
};

struct annotator {
    struct catalog *catalog;
    event_sink *sink;
    void *context;
    struct scribe scribe;
    struct symbolizer *symbolizer; /* it only gathers sites, and names them into events */
    struct type_table types;
    struct dispatcher dispatcher;
    VEC(struct watched) watched;
    VEC(struct tracker) trackers;
    struct map tracker_numbers; /* by the process's in the catalog */
    uint32_t site_count;
};

static struct error *learn_and_write(void *context, const struct event *event)
{
    struct annotator *annotator = context;

    TRY(dispatch(&annotator->dispatcher, event));
    return annotator->sink(annotator->context, event);
}

static int open_live(void *context, uint32_t process, const char *path)
{
    const struct annotator *annotator = context;
    const uint64_t *number = map_find(&annotator->tracker_numbers, process);

    return number ? tracker_open(&annotator->trackers.items[*number], path) : -1;
}

struct error *annotator_create(struct catalog *catalog, event_sink *sink, void *context,
                               struct observer *observer, struct annotator **annotator)
{
    struct annotator *new;

    TRY_ALLOC(*annotator = new = malloc(sizeof(*new)));
    *new = (struct annotator){catalog, sink, context, {catalog, learn_and_write, new}};
    TRY(symbolizer_create(catalog, NULL, observer, &new->symbolizer));
    symbolizer_locator(new->symbolizer)->open_live = open_live;
    symbolizer_locator(new->symbolizer)->context = new;
    TRY(type_table_subscribe(&new->types, &new->dispatcher));
    return symbolizer_subscribe(new->symbolizer, &new->dispatcher);
}

void annotator_destroy(struct annotator *annotator)
{
    if (!annotator)
        return;
    vec_for_each (tracker, &annotator->trackers)
        tracker_deinit(tracker);
    vec_deinit(&annotator->trackers);
    vec_deinit(&annotator->watched);
    map_deinit(&annotator->tracker_numbers);
    dispatcher_deinit(&annotator->dispatcher);
    symbolizer_destroy(annotator->symbolizer);
    type_table_deinit(&annotator->types);
    scribe_deinit(&annotator->scribe);
    free(annotator);
}

struct error *annotator_watch(struct annotator *annotator, uint32_t pid,
                              const struct process *process)
{
    return vec_push(&annotator->watched, (struct watched){pid, *process});
}

/* Its pid is 0 if it cannot be seen. */
static struct process find_process(const struct annotator *annotator,
                                   struct process_identity identity)
{
    uint32_t pid = identity.pid;
    struct process process;
    bool has_other_numbering = false;

    vec_for_each (watched, &annotator->watched) {
        if (watched->pid == pid)
            return watched->process;
        has_other_numbering |= watched->pid != (uint32_t)watched->process.pid;
    }
    if (has_other_numbering && !identity.live_pid)
        return (struct process){0};
    CLEANUP(error_cleanup)
    struct error *unseen = process_read(identity.live_pid ?: (pid_t)pid, &process);
    return unseen ? (struct process){0} : process;
}

static struct error *track(struct annotator *annotator, const struct event *event)
{
    uint64_t index =
        map_get(&annotator->tracker_numbers, event->process, annotator->trackers.count);

    if (index == annotator->trackers.count) {
        struct process process =
            find_process(annotator, annotator->catalog->processes.items[event->process]);
        TRY(vec_extend_to(&annotator->trackers, index + 1));
        tracker_init(vec_last(&annotator->trackers), &process, event->process);
        TRY(map_put(&annotator->tracker_numbers, event->process, index));
    }
    return tracker_note_stack(&annotator->trackers.items[index], &annotator->scribe,
                              catalog_stack(annotator->catalog, event->stack));
}

struct error *annotator_survey(struct annotator *annotator, uint32_t pid)
{
    struct event start = {0};

    TRY(catalog_intern_process(annotator->catalog, 0, pid, &start.process));
    return track(annotator, &start);
}

struct error *annotator_note(struct annotator *annotator, const struct event *event)
{
    size_t static_count = annotator->types.statics.count;
    uint32_t site;

    annotator->scribe.time = MAX(annotator->scribe.time, event->time);
    TRY(dispatch(&annotator->dispatcher, event));
    /* A heap walk has no stacks, and needs the process's files too. */
    if (UNLIKELY(annotator->types.statics.count > static_count))
        TRY(track(annotator, event));
    if (event->stack == NO_STACK)
        return NULL;
    TRY(symbolizer_site(annotator->symbolizer, event, &site));
    if (LIKELY(site < annotator->site_count))
        return NULL;
    annotator->site_count++;
    return track(annotator, event);
}

struct error *annotator_finish(struct annotator *annotator, bool has_lost_start)
{
    vec_for_each (tracker, &annotator->trackers)
        TRY(tracker_finish(tracker, &annotator->scribe, has_lost_start));
    annotator->scribe.sink = annotator->sink;
    annotator->scribe.context = annotator->context;
    TRY(write_declarations(&annotator->types, symbolizer_locator(annotator->symbolizer),
                           &annotator->scribe));
    return symbolizer_write_names(annotator->symbolizer, &annotator->scribe);
}
