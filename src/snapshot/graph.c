#include "snapshot/graph.h"

#include <inttypes.h>

#include "base/units.h"
#include "model/heap_assembly.h"
#include "snapshot/liveness.h"
#include "snapshot/types.h"
#include "snapshot/window.h"

enum {
    STATICS_WINDOW_SIZE = 4 * KB
};

struct found_root {
    uint64_t address;
    enum heap_root_kind kind;
    const char *name;
    uint64_t loader; /* of a collectible class's static, which keeps nothing alive by itself */
};

struct found_pair {
    uint64_t key;
    uint64_t value;
};

/* Roots are read before the walk, which may release the memory that they lie in. */
struct roots {
    struct heap_graph *graph;
    struct window window;
    VEC(struct found_root) found;
    VEC(struct found_pair) pairs;
    VEC(uint64_t) finalizable;
    uint64_t dangling;
};

static void roots_deinit(struct roots *roots)
{
    window_deinit(&roots->window);
    vec_deinit(&roots->found);
    vec_deinit(&roots->pairs);
    vec_deinit(&roots->finalizable);
}

static struct error *on_root(void *context, const struct dac_record *record, const char *text)
{
    static const enum heap_root_kind kinds[DAC_ROOT_KIND_COUNT] = {
        [DAC_ROOT_STACK] = ROOT_STACK,
        [DAC_ROOT_STRONG] = ROOT_STRONG_HANDLE,
        [DAC_ROOT_PINNED] = ROOT_PINNED_HANDLE,
        [DAC_ROOT_COUNTED] = ROOT_COUNTED_HANDLE,
        [DAC_ROOT_WEAK] = ROOT_WEAK_HANDLE,
        [DAC_ROOT_THREAD_STATICS] = ROOT_THREAD_STATIC,
        [DAC_ROOT_FINALIZING] = ROOT_FINALIZER_QUEUE,
    };
    struct roots *roots = context;

    (void)text;
    if (record->kind == DAC_WEAK_PAIR)
        return vec_push(&roots->pairs,
                        (struct found_pair){record->weak_pair.key, record->weak_pair.value});
    if (record->kind != DAC_ROOT || record->root.kind >= DAC_ROOT_KIND_COUNT)
        return NULL;
    if (record->root.kind == DAC_ROOT_FINALIZABLE)
        return vec_push(&roots->finalizable, record->root.object);
    return vec_push(&roots->found,
                    (struct found_root){record->root.object, kinds[record->root.kind], ""});
}

static struct error *on_static(void *context, const struct snapshot_static *found)
{
    const struct snapshot_field *field = &found->field;
    struct roots *roots = context;
    struct found_root root = {.kind = found->tid ? ROOT_THREAD_STATIC : ROOT_STATIC,
                              .loader = found->loader};

    if (field->element_type == ELEMENT_CLASS)
        root.address = window_number(&roots->window, field->place, sizeof(root.address));
    if (!root.address)
        return window_check(&roots->window);
    TRY(heap_keep_string(roots->graph, field->name, &root.name));
    return vec_push(&roots->found, root);
}

/* The object that the address lies in, or NO_OBJECT. */
static uint32_t object_around(const struct heap_graph *graph, uint64_t address)
{
    uint32_t after = 0;

    for (uint32_t end = heap_object_count(graph); after < end;) {
        uint32_t middle = after + (end - after) / 2;
        if (heap_object_address(graph, middle) <= address)
            after = middle + 1;
        else
            end = middle;
    }
    return after > 0 && address - heap_object_address(graph, after - 1) <
                            heap_object_size(graph, after - 1)
               ? after - 1
               : NO_OBJECT;
}

/* A stack also points at what is not on the heap. */
static struct error *add_roots(struct roots *roots)
{
    struct heap_graph *graph = roots->graph;

    vec_for_each (root, &roots->found) {
        if (root->loader)
            continue;
        uint32_t object = object_around(graph, root->address);
        if (object != NO_OBJECT)
            TRY(heap_add_root(graph, object, root->kind, root->name));
        roots->dangling += object == NO_OBJECT && root->kind != ROOT_STACK;
    }
    vec_for_each (found, &roots->pairs) {
        struct heap_weak_pair pair = {object_around(graph, found->key),
                                      object_around(graph, found->value)};
        if (pair.key != NO_OBJECT && pair.value != NO_OBJECT)
            TRY(vec_push(&graph->weak_pairs, pair));
    }
    return heap_link_weak_pairs(graph);
}

/* Nothing frozen is ever freed. */
static struct error *keep_frozen(struct liveness *liveness)
{
    const struct heap_graph *graph = liveness->graph;

    vec_for_each (range, &graph->ranges) {
        if (range->generation != GENERATION_FROZEN)
            continue;
        for (uint32_t object = object_around(graph, range->start);
             object < heap_object_count(graph) && heap_object_address(graph, object) < range->end;
             object++)
            TRY(liveness_keep(liveness, object));
    }
    return NULL;
}

/* A collection would keep the dead objects that have finalizers to run, and all that they hold. */
static struct error *mark_live(const struct roots *roots, struct liveness *liveness)
{
    TRY(keep_frozen(liveness));
    TRY(liveness_mark(liveness));
    vec_for_each (address, &roots->finalizable) {
        uint32_t object = object_around(roots->graph, *address);
        if (object != NO_OBJECT && !is_live(liveness, object))
            TRY(heap_add_root(roots->graph, object, ROOT_FINALIZER_QUEUE, ""));
    }
    return liveness_mark(liveness);
}

/* Those that their loaders hold are given names, as in a walk. */
static struct error *name_collectible_statics(const struct roots *roots,
                                              const struct liveness *liveness)
{
    vec_for_each (root, &roots->found) {
        uint32_t loader = root->loader ? object_around(roots->graph, root->loader) : NO_OBJECT;
        uint32_t object = loader != NO_OBJECT && is_live(liveness, loader)
                              ? object_around(roots->graph, root->address)
                              : NO_OBJECT;
        if (object != NO_OBJECT && is_live(liveness, object))
            TRY(heap_add_root(roots->graph, object, root->kind, root->name));
    }
    return NULL;
}

/* A small dump has only those few objects that the stacks point to. */
static struct error *check_presence(const struct snapshot *snapshot,
                                    const struct walk_outcome *walk, const struct heap_graph *graph)
{
    const char *why = snapshot->memory->why_incomplete;

    if (heap_object_count(graph) > 0 && (why || walk->missing_bytes <= walk->bytes / 2))
        return NULL;
    if (why)
        return error_of_kind(ERROR_TRUNCATED, "%s, and its heap is not in what is left", why);
    return error_hint(error_new("it was written without the managed heap"),
                      "Take another with 'clrlens dump' or 'dotnet-dump collect', or have a crash "
                      "write one with DOTNET_DbgMiniDumpType=2.");
}

static struct error *explain_holes(const struct snapshot *snapshot, const struct walk_outcome *walk,
                                   struct heap_graph *graph)
{
    const char *why = snapshot->memory->why_incomplete;

    if (walk->missing_bytes > 0)
        TRY(heap_mark_incomplete(graph, "%s%s%s of the heap's %s are missing", why ?: "",
                                 why ? ", and " : "", human_bytes(walk->missing_bytes).text,
                                 human_bytes(walk->bytes).text));
    if (why || snapshot->defect)
        TRY(heap_mark_incomplete(graph, "%s", why ?: snapshot->defect));
    if (walk->first_damage)
        TRY(heap_mark_incomplete(graph, "the heap is damaged at 0x%" PRIx64, walk->first_damage));
    return NULL;
}

static struct error *describe_origin(const struct memory *memory, struct heap_graph *graph)
{
    graph->origin = (struct heap_origin){.format = memory->format,
                                         .pid = (uint32_t)memory->pid,
                                         .pointer_size = sizeof(uint64_t),
                                         .time_utc = memory->time_utc,
                                         .pause = memory->pause,
                                         .resident_bytes = memory->resident_bytes};
    return memory->process_name
               ? heap_keep_string(graph, memory->process_name, &graph->origin.process_name)
               : NULL;
}

struct error *snapshot_build_graph(struct snapshot *snapshot, enum heap_fate fate,
                                   struct heap_graph *graph)
{
    CLEANUP(roots_deinit) struct roots roots = {graph, {snapshot->memory, STATICS_WINDOW_SIZE}};
    CLEANUP(liveness_deinit) struct liveness liveness = {0};
    struct walk_outcome walk;

    TRY(describe_origin(snapshot->memory, graph));
    TRY(snapshot_ask(snapshot, (struct dac_question){ASK_ROOTS}, on_root, &roots));
    TRY(snapshot_visit_statics(snapshot, on_static, &roots));
    TRY(snapshot_walk(snapshot, fate, graph, &walk));
    TRY(check_presence(snapshot, &walk, graph));
    TRY(explain_holes(snapshot, &walk, graph));
    TRY(vec_append(&graph->ranges, snapshot->regions.items, snapshot->regions.count));
    TRY(add_roots(&roots));

    TRY(liveness_init(&liveness, graph, snapshot->observer));
    TRY(mark_live(&roots, &liveness));
    TRY(name_collectible_statics(&roots, &liveness));
    uint64_t dangling = roots.dangling + liveness.dangling;
    if (dangling > 0)
        TRY(heap_mark_incomplete(graph, "%s reference%s to no object", human_count(dangling).text,
                                 dangling == 1 ? " leads" : "s lead"));
    /* What seems dead may be held by what is missing. */
    graph->origin.has_garbage = graph->why_incomplete;
    if (graph->origin.has_garbage)
        liveness_keep_all(&liveness);
    TRY(liveness_sweep(&liveness));
    return heap_seal(graph);
}
