/*
 * One thread makes a whole walk and then reports the end of its GC, but under server GC another
 * may have reported the start. So a walk is known by its thread, and its GC only once it has ended.
 */
#include "analysis/heap/builder.h"

#include "analysis/heap/aot_images.h"
#include "analysis/heap/declarations.h"
#include "analysis/heap/field_names.h"
#include "analysis/heap/generic_statics.h"
#include "analysis/heap/pauses.h"
#include "analysis/heap/static_names.h"
#include "analysis/heap/walk.h"
#include "base/units.h"
#include "clr/providers.h"
#include "model/heap_assembly.h"
#include "symbols/owners/heap_owners.h"

enum {
    MAX_OPEN_WALKS = 16
};

struct heap_builder {
    struct type_table types;
    struct static_names statics;
    struct field_names fields;
    struct aot_images images;
    struct locator locator;
    struct pause_log pauses;
    struct walk *open[MAX_OPEN_WALKS];
    struct walk *best; /* of those that are over */
    bool is_settled;   /* none can be better */
    uint32_t walks;
};

static void walk_destroy(struct walk *walk)
{
    if (walk)
        walk_deinit(walk);
    free(walk);
}

static struct walk **find_walk(struct heap_builder *builder, const struct event *event)
{
    for (struct walk **walk = builder->open; walk < builder->open + MAX_OPEN_WALKS; walk++) {
        if (*walk && (*walk)->tid == event->tid && (*walk)->process == event->process)
            return walk;
    }
    return NULL;
}

static void close_walk(struct heap_builder *builder, struct walk **open)
{
    struct walk *walk = TAKE(*open);

    if (!walk || builder->is_settled || heap_object_count(&walk->graph) == 0) {
        walk_destroy(walk);
        return;
    }
    walk_destroy(builder->best);
    builder->best = walk;
    builder->is_settled = walk->has_end && !walk->graph.origin.has_garbage;
}

/* The walk of the event's thread, begun if need be. NULL if the event is of no interest. */
static struct error *walk_for(struct heap_builder *builder, const struct event *event,
                              struct walk **walk)
{
    struct walk **open = find_walk(builder, event);

    *walk = NULL;
    if (builder->is_settled)
        return NULL;
    for (size_t i = 0; !open && i < MAX_OPEN_WALKS; i++) {
        if (builder->open[i])
            continue;
        open = &builder->open[i];
        TRY_ALLOC(*open = calloc(1, sizeof(**open)));
        (*open)->process = event->process;
        (*open)->tid = event->tid;
        (*open)->first_time = event->time;
    }
    if (open) {
        *walk = *open;
        (*walk)->last_time = event->time;
    }
    return NULL;
}

static struct error *add_bulk(struct heap_builder *builder, enum bulk_kind kind,
                              const struct event *event)
{
    struct walk **open = find_walk(builder, event);
    struct cursor payload = event_payload(event);
    struct walk *walk;

    bool begins_walk = kind == BULK_NODES && cursor_u32(&payload) == 0;
    builder->walks += begins_walk;
    if (open && walk_is_past(*open, kind, event))
        close_walk(builder, open);
    builder->fields.is_closed |= begins_walk && builder->is_settled;
    TRY(walk_for(builder, event, &walk));
    return walk ? walk_add_bulk(walk, kind, event) : NULL;
}

static struct error *on_nodes(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    return add_bulk(context, BULK_NODES, event);
}

static struct error *on_edges(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    return add_bulk(context, BULK_EDGES, event);
}

static struct error *on_roots(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    return add_bulk(context, BULK_ROOTS, event);
}

static struct error *on_weak_pairs(void *context, const struct event *event,
                                   const struct value *fields)
{
    (void)fields;
    return add_bulk(context, BULK_WEAK_PAIRS, event);
}

static struct error *on_statics(void *context, const struct event *event,
                                const struct value *fields)
{
    struct walk *walk;

    (void)fields;
    TRY(walk_for(context, event, &walk));
    return walk ? walk_add_statics(walk, event) : NULL;
}

/* Each GC reports its ranges before it starts, too. Only those after the walk fit its addresses. */
static struct error *on_range(void *context, const struct event *event, const struct value *fields)
{
    struct walk **open = find_walk(context, event);
    struct heap_range range = {fields[1].uint, fields[1].uint + fields[2].uint};

    if (!open || fields[0].uint > GENERATION_PINNED || range.end <= range.start)
        return NULL;
    range.generation = (enum heap_generation)fields[0].uint;
    return vec_push(&(*open)->graph.ranges, range);
}

/* A thread that starts a GC is done with its walk before, whose end must have been lost. */
static struct error *on_gc_start(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct walk **open = find_walk(context, event);

    (void)fields;
    if (open)
        close_walk(context, open);
    return NULL;
}

/* While a walk is wanted, every GC makes one, also a young one that the program caused itself. */
static struct error *on_gc_end(void *context, const struct event *event, const struct value *fields)
{
    struct walk **open = find_walk(context, event);

    if (open) {
        (*open)->has_end = true;
        (*open)->last_time = event->time;
        (*open)->graph.origin.gc_number = (uint32_t)fields[0].uint;
        (*open)->graph.origin.has_garbage = fields[1].uint < GENERATION_2;
        close_walk(context, open);
    }
    return NULL;
}

static struct error *on_snapshot_end(void *context, const struct event *event,
                                     const struct value *fields)
{
    (void)fields;
    return on_gc_end(context, event, (struct value[]){value_uint(0), value_uint(GENERATION_2)});
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "GCBulkNode", on_nodes},
    {CLR_RUNTIME, "GCBulkEdge", on_edges},
    {CLR_RUNTIME, "GCBulkRootEdge", on_roots},
    {CLR_RUNTIME, "GCBulkRootConditionalWeakTableElementEdge", on_weak_pairs},
    {CLR_RUNTIME, "GCBulkRootStaticVar", on_statics},
    {CLR_RUNTIME, "GCGenerationRange", on_range, {"Generation", "RangeStart", "RangeUsedLength"}},
    {CLR_RUNTIME, "GCStart", on_gc_start},
    {CLR_RUNTIME, "GCEnd", on_gc_end, {"Count", "Depth"}},
    {OWN_PROVIDER, "SnapshotEnd", on_snapshot_end},
    {0},
};

struct error *heap_builder_create(struct dispatcher *dispatcher, struct heap_builder **builder)
{
    CLEANUP(heap_builder_cleanup) struct heap_builder *made = calloc(1, sizeof(*made));

    TRY_ALLOC(made);
    TRY(type_table_subscribe(&made->types, dispatcher));
    TRY(static_names_subscribe(&made->statics, dispatcher));
    TRY(field_names_subscribe(&made->fields, dispatcher));
    TRY(aot_images_subscribe(&made->images, dispatcher));
    TRY(pause_log_subscribe(&made->pauses, dispatcher));
    TRY(dispatcher_subscribe(dispatcher, subscriptions, made));
    *builder = TAKE(made);
    return NULL;
}

void heap_builder_destroy(struct heap_builder *builder)
{
    if (!builder)
        return;
    for (size_t i = 0; i < MAX_OPEN_WALKS; i++)
        walk_destroy(builder->open[i]);
    walk_destroy(builder->best);
    type_table_deinit(&builder->types);
    static_names_deinit(&builder->statics);
    field_names_deinit(&builder->fields);
    aot_images_deinit(&builder->images);
    pause_log_deinit(&builder->pauses);
    locator_deinit(&builder->locator);
    free(builder);
}

struct locator *heap_builder_locator(struct heap_builder *builder)
{
    return &builder->locator;
}

/* The settled walk, or else the one that has got furthest. */
static struct walk *leading_walk(const struct heap_builder *builder)
{
    struct walk *leader = builder->best;

    for (size_t i = 0; i < MAX_OPEN_WALKS && !builder->is_settled; i++) {
        struct walk *walk = builder->open[i];
        if (walk &&
            heap_object_count(&walk->graph) > (leader ? heap_object_count(&leader->graph) : 0))
            leader = walk;
    }
    return leader;
}

struct heap_progress heap_builder_progress(const struct heap_builder *builder)
{
    const struct walk *walk = leading_walk(builder);
    struct heap_progress progress = {.walks = builder->walks, .has_ended = builder->is_settled};

    if (walk) {
        progress.objects = heap_object_count(&walk->graph);
        progress.references = walk->received_references;
        progress.bytes = walk->graph.bytes;
    }
    return progress;
}

struct error *heap_builder_work_ahead(struct heap_builder *builder)
{
    return builder->is_settled ? walk_resolve_references(builder->best) : NULL;
}

static struct error *describe_origin(struct walk *walk, const struct pause_log *pauses,
                                     const struct process_identity *process,
                                     const struct source_info *source)
{
    struct heap_origin *origin = &walk->graph.origin;
    struct period pause =
        pause_log_find(pauses, walk->process, (struct period){walk->first_time, walk->last_time});

    origin->format = source->format;
    origin->pid = process->pid;
    if (__builtin_sub_overflow(pause.end, pause.start, &origin->pause))
        origin->pause = 0;
    if (!source->start_utc ||
        __builtin_add_overflow(source->start_utc, pause.start, &origin->time_utc))
        origin->time_utc = 0;
    /* A thread's loss shows at its next event, which for a walk is its end at the latest. */
    origin->lost_events = pause_log_losses(
        pauses, (struct period){pause.start, walk->has_end ? walk->last_time : INT64_MAX});
    return process->name ? heap_keep_string(&walk->graph, process->name, &origin->process_name)
                         : NULL;
}

static struct error *qualify_statics(struct walk *walk, const struct static_names *statics)
{
    vec_for_each (root, &walk->roots) {
        if (root->slot)
            TRY(heap_keep_string(&walk->graph, static_names_find(statics, root->slot, root->name),
                                 &root->name));
    }
    return NULL;
}

static struct error *find_bundle(struct heap_builder *builder, uint32_t process)
{
    struct locator *locator = &builder->locator;

    if (!locator->executable || !locator_add_bundle(locator, process, locator->executable) ||
        locator->bundles.count == 0)
        return NULL;
    return module_list_place_beside(&builder->types.modules, process, locator->executable);
}

struct error *heap_builder_finish(struct heap_builder *builder, const struct catalog *catalog,
                                  const struct source_info *source, struct heap_graph *graph)
{
    CLEANUP(ownership_deinit)
    struct ownership ownership = {&builder->types.modules, &builder->locator};
    struct walk *walk = leading_walk(builder);

    if (!walk && source->lost_events > 0)
        return error_new("there is no heap walk, but %s events were lost",
                         human_count(source->lost_events).text);
    if (!walk)
        return error_new("there is no heap walk");
    TRY(describe_origin(walk, &builder->pauses, &catalog->processes.items[walk->process], source));

    uint64_t lost = walk->graph.origin.lost_events;
    if (lost > 0)
        TRY(heap_mark_incomplete(&walk->graph, "%s event%s of the heap walk %s lost",
                                 human_count(lost).text, plural(lost), lost == 1 ? "was" : "were"));
    TRY(aot_images_assign(&builder->images, walk->process, &walk->graph));
    TRY(qualify_statics(walk, &builder->statics));
    TRY(find_bundle(builder, walk->process));
    TRY(ownership_update(&ownership));
    TRY(find_declarations(&builder->types, &builder->locator, walk->process));
    TRY(walk_resolve(walk, &builder->types));
    TRY(field_names_assign(&builder->fields, &walk->graph));
    field_names_deinit(&builder->fields);
    TRY(name_generic_statics(&walk->graph, &builder->types, walk->process));
    TRY(heap_learn_owners(&walk->graph, &ownership, walk->process));
    TRY(heap_assign_owners(&walk->graph, &builder->locator));
    *graph = TAKE_AND_RESET(walk->graph, (struct heap_graph){0});
    return NULL;
}
