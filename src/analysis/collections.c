/*
 * A blocking collection lies within one pause. A background one has a pause at its start, which it
 * may share with a younger collection, and another near its end; in between, others come and go.
 */
#include "analysis/collections.h"

#include "base/units.h"
#include "clr/providers.h"

enum {
    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREP = 6,
    STATS_GENERATIONS = 5
};

/* Here a collection is its index plus one, and 0 is none. */
struct suspension {
    bool is_open;
    uint64_t tid; /* the thread that asks for it also ends it */
    int64_t start;
    size_t served;
    int64_t served_since;
};

struct collector {
    struct suspension at_start;
    struct suspension at_background_end;
    int64_t last_restart;
    size_t blocking;
    size_t background;
    size_t last_ended;
    bool has_trigger;
    uint32_t trigger_site;
    uint64_t ticked;
    bool has_lost_ticks;
};

static struct collection *numbered(struct collections *collections, size_t number)
{
    return number > 0 ? &collections->all.items[number - 1] : NULL;
}

static struct error *collector_of(struct collections *collections, const struct event *event,
                                  struct collector **collector)
{
    TRY(vec_extend_to(&collections->collectors, (size_t)event->process + 1));
    *collector = &collections->collectors.items[event->process];
    return NULL;
}

static struct error *on_trigger(void *context, const struct event *event,
                                const struct value *fields)
{
    struct collections *collections = context;
    struct collector *collector;

    (void)fields;
    TRY(collector_of(collections, event, &collector));
    collector->has_trigger = true;
    return symbolizer_site(collections->trace->symbolizer, event, &collector->trigger_site);
}

static struct error *on_suspend(void *context, const struct event *event,
                                const struct value *fields)
{
    struct suspension suspension = {true, event->tid, event->time, .served_since = event->time};
    struct collector *collector;

    TRY(collector_of(context, event, &collector));
    if (fields[0].uint == SUSPEND_FOR_GC) {
        collector->at_start = suspension;
    } else if (fields[0].uint == SUSPEND_FOR_GC_PREP) {
        suspension.served = collector->background;
        collector->at_background_end = suspension;
    }
    return NULL;
}

/* Charges the suspension so far to the collection that it serves. Time counts only once. */
static void charge(struct collections *collections, const struct collector *collector,
                   struct suspension *suspension, int64_t time)
{
    struct collection *served = numbered(collections, suspension->served);

    if (!served)
        return;
    served->pause += elapsed(MAX(suspension->served_since, collector->last_restart), time);
    served->has_paused = true;
    suspension->served_since = time;
}

static struct error *on_restart(void *context, const struct event *event,
                                const struct value *fields)
{
    struct collections *collections = context;
    struct collector *collector;

    (void)fields;
    TRY(collector_of(collections, event, &collector));
    struct suspension *suspension = &collector->at_start;
    if (!suspension->is_open || suspension->tid != event->tid)
        suspension = &collector->at_background_end;
    if (!suspension->is_open || suspension->tid != event->tid)
        return NULL;

    struct period period = {MAX(suspension->start, collector->last_restart), event->time};
    charge(collections, collector, suspension, event->time);
    suspension->is_open = false;
    collector->last_restart = event->time;
    if (suspension->served == 0)
        return NULL;
    return vec_push(&collections->pauses,
                    (struct pause){period, event->tid, suspension->served - 1});
}

static struct error *on_start(void *context, const struct event *event, const struct value *fields)
{
    struct collections *collections = context;
    struct collector *collector;
    const char *reason;

    TRY(collector_of(collections, event, &collector));
    /* .NET Framework 4.5 announces each collection twice, in two versions of the event. */
    const struct collection *latest =
        numbered(collections, MAX(collector->blocking, collector->background));
    if (latest && latest->number == fields[0].uint)
        return NULL;
    TRY(intern_text(&collections->reasons,
                    fields[2].kind == VALUE_NAMED ? fields[2].text : "Unknown", &reason));
    struct collection collection = {
        .process = event->process,
        .number = (uint32_t)fields[0].uint,
        .generation = (uint32_t)MIN(fields[1].uint, OLDEST_GENERATION),
        .kind = fields[3].uint <= COLLECTION_FOREGROUND ? fields[3].uint : COLLECTION_BLOCKING,
        .reason = reason,
        .site = collector->trigger_site,
        .tid = event->tid,
        .period = {event->time, event->time},
        .is_picked = collections->trace->is_picked,
        .ticked = collector->has_lost_ticks ? 0 : collector->ticked,
    };
    collector->ticked = 0;
    collector->has_lost_ticks = false;
    if (!collector->has_trigger)
        TRY(symbolizer_site(collections->trace->symbolizer, event, &collection.site));
    TRY(vec_push(&collections->all, collection));

    bool is_background = collection.kind == COLLECTION_BACKGROUND;
    collector->blocking = is_background ? 0 : collections->all.count;
    if (is_background)
        collector->background = collections->all.count;
    if (collector->at_start.is_open) {
        charge(collections, collector, &collector->at_start, event->time);
        collector->at_start.served = collections->all.count;
    }
    return NULL;
}

static struct error *on_end(void *context, const struct event *event, const struct value *fields)
{
    struct collections *collections = context;
    struct collector *collector;

    TRY(collector_of(collections, event, &collector));
    size_t *running[] = {&collector->blocking, &collector->background};
    collector->last_ended = 0;
    for (size_t i = 0; i < ARRAY_SIZE(running); i++) {
        struct collection *collection = numbered(collections, *running[i]);
        if (!collection || collection->number != fields[0].uint)
            continue;
        collection->period.end = event->time;
        collection->has_ended = true;
        if (fields[1].kind != VALUE_NULL)
            collection->generation = (uint32_t)MIN(fields[1].uint, OLDEST_GENERATION);
        /* The runtime may announce a background collection, and then not let the threads go. */
        if (collection->kind == COLLECTION_BACKGROUND && collector->at_start.is_open &&
            collector->at_start.served == *running[i])
            collection->kind = COLLECTION_BLOCKING;
        collector->last_ended = TAKE_AND_RESET(*running[i], 0);
    }
    return NULL;
}

static struct error *on_stats(void *context, const struct event *event, const struct value *fields)
{
    struct collector *collector;

    TRY(collector_of(context, event, &collector));
    struct collection *collection = numbered(context, collector->last_ended);
    if (!collection || collection->has_stats)
        return NULL;
    collection->has_stats = true;
    for (size_t i = 0; i < STATS_GENERATIONS; i++) {
        collection->size_after += fields[i].uint;
        collection->promoted += fields[STATS_GENERATIONS + i].uint;
    }
    return NULL;
}

/* A generation's record holds its size and two kinds of gap, before and then after. */
enum {
    SIZES_BEFORE = 0,
    SIZES_AFTER = 3,
    BUDGET = 9,
    GENERATION_FIELDS = 10
};

static void add_objects(struct nursery *nursery, size_t generation, const struct value *sizes)
{
    uint64_t bytes = excess(sizes[0].uint, sizes[1].uint + sizes[2].uint);

    if (generation == 0) {
        nursery->small += bytes;
    } else if (generation > OLDEST_GENERATION) {
        nursery->large += bytes;
        nursery->large_with_gaps += sizes[0].uint;
    }
}

/* Each heap sends one. Those of a background collection may follow its end. */
static struct error *on_history(void *context, const struct event *event,
                                const struct value *fields)
{
    struct collector *collector;

    TRY(collector_of(context, event, &collector));
    size_t number = collector->blocking ?: collector->background ?: collector->last_ended;
    struct collection *collection = numbered(context, number);
    for (size_t i = 0; collection && fields[0].kind == VALUE_LIST && i < fields[0].count; i++) {
        const struct value *generation = &fields[0].items[i];
        if (generation->kind != VALUE_RECORD || generation->count < GENERATION_FIELDS)
            break;
        collection->has_history = true;
        collection->size_before += generation->items[SIZES_BEFORE].uint;
        add_objects(&collection->before, i, &generation->items[SIZES_BEFORE]);
        add_objects(&collection->after, i, &generation->items[SIZES_AFTER]);
        collection->budget += i == 0 ? generation->items[BUDGET].uint : 0;
    }
    return NULL;
}

static struct error *on_tick(void *context, const struct event *event, const struct value *fields)
{
    struct collector *collector;

    TRY(collector_of(context, event, &collector));
    collector->ticked += fields[0].uint;
    return NULL;
}

/* If a thread's restart was lost, its next one must not end the pause. */
static struct error *on_loss(void *context, const struct event *event, const struct value *fields)
{
    struct collector *collector;

    (void)fields;
    TRY(collector_of(context, event, &collector));
    collector->has_lost_ticks = true;
    collector->at_start.is_open &= collector->at_start.tid != event->tid;
    collector->at_background_end.is_open &= collector->at_background_end.tid != event->tid;
    return NULL;
}

static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, LOSS_EVENT, on_loss},
    {CLR_RUNTIME, "GCTriggered", on_trigger},
    {CLR_RUNTIME, "GCSuspendEEBegin", on_suspend, {"Reason"}},
    {CLR_RUNTIME, "GCRestartEEEnd", on_restart},
    {CLR_RUNTIME, "GCStart", on_start, {"Count", "Depth", "Reason", "Type"}},
    {CLR_RUNTIME, "GCEnd", on_end, {"Count", "Depth"}},
    {CLR_RUNTIME, "GCAllocationTick", on_tick, {"AllocationAmount"}},
    {CLR_RUNTIME, "GCPerHeapHistory", on_history, {"Values"}},
    {CLR_RUNTIME,
     "GCHeapStats",
     on_stats,
     {"GenerationSize0", "GenerationSize1", "GenerationSize2", "GenerationSize3", "GenerationSize4",
      "TotalPromotedSize0", "TotalPromotedSize1", "TotalPromotedSize2", "TotalPromotedSize3",
      "TotalPromotedSize4"}},
    {0},
};

struct error *collections_init(struct collections *collections, struct trace *trace)
{
    *collections = (struct collections){.trace = trace};
    pin_set(&collections->pin);
    return dispatcher_subscribe(trace->events, subscriptions, collections);
}

void collections_deinit(struct collections *collections)
{
    pin_check(&collections->pin);
    vec_deinit(&collections->all);
    vec_deinit(&collections->pauses);
    vec_deinit(&collections->collectors);
    interner_deinit(&collections->reasons);
}

const char *collection_kind_name(enum collection_kind kind)
{
    static const char *const names[] = {"blocking", "background", "foreground"};
    return names[kind];
}
