#include "jobs/annotator.h"

#include "analysis/heap/declarations.h"
#include "capture/process/tracker.h"
#include "clr/providers.h"
#include "symbols/address_ledger.h"

struct watched {
    uint32_t pid; /* in the trace */
    struct process process;
};

struct annotator {
    struct catalog *catalog;
    event_sink *sink;
    void *context;
    struct scribe scribe;
    struct resolver resolver;
    struct address_ledger ledger;
    struct type_table types;
    struct dispatcher dispatcher;
    VEC(struct watched) watched;
    VEC(struct tracker) trackers;
    struct map tracker_numbers; /* by the process's in the catalog */
    struct map stack_epochs;    /* by process and stack of the catalog: when last seen, plus one */
    struct map closed;          /* the processes whose closing rundown has come */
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

static struct error *on_closing_rundown(void *closed, const struct event *event,
                                        const struct value *fields)
{
    (void)fields;
    return map_put(closed, event->process, true);
}

/* The closing rundown lists every method, so whatever else the runtime generated is a stub. */
static bool is_stub(void *context, uint32_t process, uint64_t address)
{
    const struct annotator *annotator = context;
    const uint64_t *number = map_find(&annotator->tracker_numbers, process);

    return number && map_find(&annotator->closed, process) &&
           tracker_is_in_code_heap(&annotator->trackers.items[*number], address);
}

struct error *annotator_create(struct catalog *catalog, event_sink *sink, void *context,
                               struct observer *observer, struct annotator **annotator)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNDOWN, "MethodDCEndVerbose", on_closing_rundown}, {0}};
    struct annotator *new;

    TRY_ALLOC(*annotator = new = malloc(sizeof(*new)));
    *new = (struct annotator){catalog, sink, context, {catalog, learn_and_write, new}};
    new->resolver.locator =
        (struct locator){.observer = observer, .open_live = open_live, .context = new};
    new->ledger.resolver = &new->resolver;
    TRY(dispatcher_subscribe(&new->dispatcher, subscriptions, &new->closed));
    TRY(type_table_subscribe(&new->types, &new->dispatcher));
    return resolver_subscribe(&new->resolver, &new->dispatcher);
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
    map_deinit(&annotator->stack_epochs);
    map_deinit(&annotator->closed);
    address_ledger_deinit(&annotator->ledger);
    resolver_deinit(&annotator->resolver);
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
                              event_stack(annotator->catalog, event));
}

/* A stack of the catalog that comes again costs one look-up, and not one for each frame. */
static struct error *note_stack(struct annotator *annotator, const struct event *event)
{
    if (!event->lent_stack) {
        uint64_t epoch = resolver_epoch(&annotator->resolver, event->process, event->time) + 1;
        uint64_t *seen;
        TRY_ALLOC(seen =
                      map_entry(&annotator->stack_epochs, map_pair(event->process, event->stack)));
        if (TAKE_AND_RESET(*seen, epoch) == epoch)
            return NULL;
    }
    TRY(address_ledger_add(&annotator->ledger, event, event_stack(annotator->catalog, event)));
    return track(annotator, event);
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

    annotator->scribe.time = MAX(annotator->scribe.time, event->time);
    TRY(dispatch(&annotator->dispatcher, event));
    /* A heap walk has no stacks, and needs the process's files too. */
    if (UNLIKELY(annotator->types.statics.count > static_count))
        TRY(track(annotator, event));
    return event->lent_stack || event->stack != NO_STACK ? note_stack(annotator, event) : NULL;
}

struct error *annotator_finish(struct annotator *annotator, bool has_lost_start)
{
    vec_for_each (tracker, &annotator->trackers)
        TRY(tracker_finish(tracker, &annotator->scribe, has_lost_start));
    annotator->scribe.sink = annotator->sink;
    annotator->scribe.context = annotator->context;
    TRY(write_declarations(&annotator->types, &annotator->resolver.locator, &annotator->scribe));
    return address_ledger_write(&annotator->ledger, &annotator->scribe, is_stub, annotator);
}
