#include "analysis/heap/walk.h"
#include "model/heap_assembly.h"

static struct error *check_completeness(struct walk *walk)
{
    struct heap_graph *graph = &walk->graph;

    if (walk->is_damaged)
        TRY(heap_mark_incomplete(graph, "events of the heap walk are damaged"));
    if (!walk->has_end)
        TRY(heap_mark_incomplete(graph, "the end of the heap walk is missing"));
    for (size_t kind = 0; kind < BULK_KIND_COUNT; kind++) {
        if (walk->series[kind].has_gap)
            TRY(heap_mark_incomplete(graph, "parts of the heap walk are missing"));
    }
    if (walk->received_references != walk->announced_references)
        TRY(heap_mark_incomplete(graph, "the heap walk's objects and references do not add up"));
    return NULL;
}

struct error *walk_resolve_references(struct walk *walk)
{
    struct heap_graph *graph = &walk->graph;

    if (walk->index.graph)
        return NULL;
    TRY(heap_index_init(&walk->index, graph));

    struct packed targets = TAKE_AND_RESET(walk->targets, (struct packed){0});
    bool is_any_missing = targets.count != walk->announced_references;

    graph->references.items = heap_index_resolve(&walk->index, targets);
    graph->references.count = targets.count;
    graph->references.capacity = targets.capacity;
    for (size_t i = 0; i < targets.count; i++)
        is_any_missing |= graph->references.items[i] == NO_OBJECT;
    if (is_any_missing)
        heap_drop_missing_references(graph);
    return NULL;
}

static struct error *resolve_roots(struct walk *walk, const struct heap_index *index)
{
    vec_for_each (root, &walk->roots) {
        uint32_t object = heap_index_find(index, root->address);
        if (object != NO_OBJECT)
            TRY(heap_add_root(&walk->graph, object, root->kind, root->name));
    }
    vec_for_each (addresses, &walk->weak_pairs) {
        struct heap_weak_pair pair = {heap_index_find(index, addresses->key),
                                      heap_index_find(index, addresses->value)};
        if (pair.key != NO_OBJECT && pair.value != NO_OBJECT)
            TRY(vec_push(&walk->graph.weak_pairs, pair));
    }
    return NULL;
}

/* The GC reports every range but the frozen ones, which share no page with the others. */
static struct error *find_frozen_ranges(struct heap_graph *graph, const struct heap_index *index)
{
    CLEANUP(vec_deinit) VEC(struct heap_range) frozen = {0};

    if (graph->ranges.count == 0 || graph->why_incomplete)
        return NULL;
    vec_for_each (page, &index->pages) {
        if (page->count == 0 || heap_object_generation(graph, page->first) != GENERATION_UNKNOWN)
            continue;

        uint32_t last = page->first + page->count - 1;
        uint64_t end = heap_object_address(graph, last) + heap_object_size(graph, last);
        TRY(vec_push(&frozen, (struct heap_range){heap_object_address(graph, page->first), end,
                                                  GENERATION_FROZEN}));
    }
    return vec_append(&graph->ranges, frozen.items, frozen.count);
}

static struct error *name_classes(struct walk *walk, const struct type_table *types)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    for (uint32_t i = 0; i < walk->type_ids.count; i++) {
        buffer_clear(&name);

        const char *module =
            type_table_describe(types, walk->process, walk->type_ids.items[i], &name);
        TRY(buffer_check(&name));
        TRY(heap_name_class(&walk->graph, i, buffer_string(&name), module));
    }
    return NULL;
}

static struct error *name_statics(struct walk *walk, const struct type_table *types)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    vec_for_each (root, &walk->roots) {
        if (root->kind > ROOT_THREAD_STATIC || !root->name)
            continue;
        buffer_clear(&name);
        type_table_describe_static(types, walk->process, root->slot, root->name, &name);
        TRY(buffer_check(&name));
        TRY(heap_keep_string(&walk->graph, buffer_string(&name), &root->name));
    }
    return NULL;
}

struct error *walk_resolve(struct walk *walk, const struct type_table *types)
{
    struct heap_graph *graph = &walk->graph;

    TRY(check_completeness(walk));
    TRY(name_classes(walk, types));
    TRY(name_statics(walk, types));
    TRY(walk_resolve_references(walk));
    TRY(resolve_roots(walk, &walk->index));
    TRY(heap_link_weak_pairs(graph));
    vec_sort(&graph->ranges, heap_range_compare);
    TRY(find_frozen_ranges(graph, &walk->index));
    return heap_seal(graph);
}
