#include "jobs/annotator.h"

#include <limits.h>
#include <unistd.h>

#include "analysis/heap/declarations.h"
#include "capture/process/tracker.h"
#include "clr/providers.h"
#include "symbols/address_ledger.h"
#include "symbols/stubs/survey.h"

struct watched {
    uint32_t pid; /* in the trace */
    struct process process;
};

struct annotator {
    struct catalog *catalog;
    event_sink *sink;
    void *context;
    struct native_emitter emitter;
    struct resolver resolver;
    struct address_ledger ledger;
    struct type_table types;
    struct stub_survey stubs;
    enum annotation extent;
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

static struct error *find_tracker(struct annotator *annotator, uint32_t number,
                                  struct tracker **tracker)
{
    uint64_t index = map_get(&annotator->tracker_numbers, number, annotator->trackers.count);

    if (index == annotator->trackers.count) {
        struct process process =
            find_process(annotator, annotator->catalog->processes.items[number]);
        TRY(vec_extend_to(&annotator->trackers, index + 1));
        tracker_init(vec_last(&annotator->trackers), &process, number);
        TRY(map_put(&annotator->tracker_numbers, number, index));
    }
    *tracker = &annotator->trackers.items[index];
    return NULL;
}

static int open_live(void *annotator, uint32_t process, const char *path)
{
    struct tracker *tracker;
    CLEANUP(error_cleanup) struct error *error = find_tracker(annotator, process, &tracker);

    return error ? -1 : tracker_open(tracker, path);
}

static int open_memory(void *annotator, uint32_t process)
{
    struct tracker *tracker;
    CLEANUP(error_cleanup) struct error *error = find_tracker(annotator, process, &tracker);

    return error || !process_refresh(&tracker->process) ? -1
                                                        : process_open_memory(tracker->process.pid);
}

static struct error *on_closing_rundown(void *closed, const struct event *event,
                                        const struct value *fields)
{
    const uint64_t was_compiled_now = 0x8; /* a rundown may have only precompiled methods */

    return fields[0].uint & was_compiled_now ? map_put(closed, event->process, true) : NULL;
}

/* The closing rundown lists every method, so whatever else the runtime generated is a stub. */
static bool is_stub(void *context, uint32_t process, uint64_t address)
{
    const struct annotator *annotator = context;
    const uint64_t *number = map_find(&annotator->tracker_numbers, process);

    return number && map_find(&annotator->closed, process) &&
           tracker_is_in_code_heap(&annotator->trackers.items[*number], address);
}

struct error *annotator_create(struct catalog *catalog, enum annotation extent, event_sink *sink,
                               void *context, struct observer *observer,
                               struct annotator **annotator)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNDOWN, "MethodDCEndVerbose", on_closing_rundown, {"MethodFlags"}}, {0}};
    struct annotator *new;

    TRY_ALLOC(*annotator = new = malloc(sizeof(*new)));
    *new = (struct annotator){catalog, sink, context, {catalog, learn_and_write, new}};
    new->resolver.locator =
        (struct locator){.observer = observer, .open_live = open_live, .context = new};
    new->ledger.resolver = &new->resolver;
    new->stubs = (struct stub_survey){&new->resolver, open_memory, new};
    new->extent = extent;
    if (extent == ANNOTATE_ADDRESSES) {
        TRY(dispatcher_subscribe(&new->dispatcher, subscriptions, &new->closed));
        TRY(type_table_subscribe(&new->types, &new->dispatcher));
        TRY(resolver_subscribe(&new->resolver, &new->dispatcher));
    } else {
        TRY(resolver_subscribe_modules(&new->resolver, &new->dispatcher));
    }
    return stub_survey_subscribe(&new->stubs, &new->dispatcher);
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
    stub_survey_deinit(&annotator->stubs);
    type_table_deinit(&annotator->types);
    native_emitter_deinit(&annotator->emitter);
    free(annotator);
}

struct error *annotator_watch(struct annotator *annotator, uint32_t pid,
                              const struct process *process)
{
    return vec_push(&annotator->watched, (struct watched){pid, *process});
}

static struct error *track(struct annotator *annotator, const struct event *event)
{
    struct tracker *tracker;

    TRY(find_tracker(annotator, event->process, &tracker));
    return tracker_note_stack(tracker, &annotator->emitter, event_stack(annotator->catalog, event));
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

/* The command line of a launched program comes only at its end, and it may be a bundle. */
static struct error *update_owners(struct annotator *annotator, uint32_t process)
{
    struct module_list *modules = &annotator->resolver.managed.modules;
    char executable[PATH_MAX] = "";
    struct tracker *tracker;

    TRY(find_tracker(annotator, process, &tracker));
    if (!*module_list_command(modules, process).executable)
        process_find_executable(tracker->process.pid, executable);
    if (*executable)
        TRY(module_list_set_command(modules, process, executable, ""));
    return ownership_update(&annotator->resolver.ownership);
}

struct error *annotator_note(struct annotator *annotator, const struct event *event)
{
    size_t static_count = annotator->types.statics.count;

    annotator->emitter.time = MAX(annotator->emitter.time, event->time);
    TRY(dispatch(&annotator->dispatcher, event));
    /* The files are read while the process is there, but only once a rundown has listed them. */
    if (UNLIKELY(!ownership_is_current(&annotator->resolver.ownership)) &&
        strcmp(event->type->provider, CLR_RUNDOWN) != 0)
        TRY(update_owners(annotator, event->process));
    if (annotator->extent == ANNOTATE_MODULES)
        return NULL;
    /* A heap walk has no stacks, and needs the process's files too. */
    if (UNLIKELY(annotator->types.statics.count > static_count))
        TRY(track(annotator, event));
    return event->lent_stack || event->stack != NO_STACK ? note_stack(annotator, event) : NULL;
}

bool annotator_has_use_for(const struct annotator *annotator, const struct event_type *type)
{
    return !dispatcher_has_no_use_for(&annotator->dispatcher, type);
}

struct error *annotator_finish(struct annotator *annotator, bool has_lost_start)
{
    for (size_t i = 0; annotator->extent == ANNOTATE_ADDRESSES && i < annotator->trackers.count;
         i++)
        TRY(tracker_finish(&annotator->trackers.items[i], &annotator->emitter, has_lost_start));
    annotator->emitter.sink = annotator->sink;
    annotator->emitter.context = annotator->context;
    TRY(ownership_write(&annotator->resolver.ownership, &annotator->emitter));
    TRY(stub_survey_write(&annotator->stubs, &annotator->emitter));
    TRY(write_declarations(&annotator->types, &annotator->resolver.locator, &annotator->emitter));
    return address_ledger_write(&annotator->ledger, &annotator->emitter, is_stub, annotator);
}
