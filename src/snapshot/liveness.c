#include "snapshot/liveness.h"

#include "base/large_array.h"
#include "model/heap_assembly.h"

static size_t word_count(const struct liveness *liveness)
{
    return heap_object_count(liveness->graph) / MARKS_IN_WORD + 1;
}

struct error *liveness_init(struct liveness *liveness, struct heap_graph *graph,
                            const struct observer *observer)
{
    *liveness = (struct liveness){graph, observer};
    TRY_ALLOC(liveness->marks = large_array(word_count(liveness), sizeof(*liveness->marks)));
    return NULL;
}

void liveness_deinit(struct liveness *liveness)
{
    free(liveness->marks);
    vec_deinit(&liveness->pending);
}

static inline struct error *reach(struct liveness *liveness, uint32_t object)
{
    if (UNLIKELY(object == NO_OBJECT)) {
        liveness->dangling++;
        return NULL;
    }
    if (is_live(liveness, object))
        return NULL;
    liveness->marks[object / MARKS_IN_WORD] |= UINT64_C(1) << object % MARKS_IN_WORD;
    return vec_push(&liveness->pending, object);
}

struct error *liveness_keep(struct liveness *liveness, uint32_t object)
{
    return reach(liveness, object);
}

struct error *liveness_mark(struct liveness *liveness)
{
    const struct heap_graph graph = *liveness->graph; /* a copy, which no store can change */

    vec_for_each (root, &graph.roots) {
        if (heap_root_retains(root))
            TRY(reach(liveness, root->object));
    }
    while (liveness->pending.count > 0) {
        TRY(observer_check(liveness->observer));
        uint32_t holder = liveness->pending.items[--liveness->pending.count];
        struct heap_references held = heap_object_references(&graph, holder);
        for (size_t i = 0; i < held.count; i++)
            TRY(reach(liveness, held.objects[i]));
    }
    return NULL;
}

void liveness_keep_all(struct liveness *liveness)
{
    memset(liveness->marks, UINT8_MAX, word_count(liveness) * sizeof(*liveness->marks));
    heap_drop_missing_references(liveness->graph);
}

struct numbering {
    const uint64_t *marks;
    uint32_t *before; /* for each word of marks, the live objects in those before it */
};

static inline uint32_t renumber(struct numbering numbering, uint32_t object)
{
    uint64_t bit = UINT64_C(1) << object % MARKS_IN_WORD;
    uint64_t word = numbering.marks[object / MARKS_IN_WORD];

    if (LIKELY(word == UINT64_MAX))
        return numbering.before[object / MARKS_IN_WORD] + object % MARKS_IN_WORD;
    return word & bit
               ? numbering.before[object / MARKS_IN_WORD] + __builtin_popcountll(word & (bit - 1))
               : NO_OBJECT;
}

/* The first object from `object` on whose mark is as wanted, or else `count`. */
static uint32_t find_mark(const uint64_t *marks, uint32_t object, uint32_t count,
                          bool is_wanted_live)
{
    for (; object < count; object += MARKS_IN_WORD - object % MARKS_IN_WORD) {
        uint64_t word =
            is_wanted_live ? marks[object / MARKS_IN_WORD] : ~marks[object / MARKS_IN_WORD];
        if (word >>= object % MARKS_IN_WORD)
            return MIN(object + __builtin_ctzll(word), count);
    }
    return count;
}

/* Moves a run of live objects down, to follow the objects that the graph counts so far. */
static void keep_run(struct heap_graph *graph, uint32_t first, uint32_t end,
                     struct numbering numbering)
{
    uint32_t object = heap_object_count(graph);
    uint32_t *references = graph->references.items;
    struct packed bounds = graph->reference_bounds; /* a copy, which no store can change */
    uint64_t from = packed_get(&bounds, first);
    uint64_t to = graph->references.count;
    uint64_t count = packed_get(&bounds, end) - from;

    packed_move(&graph->object_addresses, object, first, end - first);
    packed_move(&graph->object_shapes, object, first, end - first);
    packed_move(&graph->reference_fields, to, from, count);
    for (uint64_t i = 0; i < count; i++)
        references[to + i] = renumber(numbering, references[from + i]);
    for (uint32_t old = first; old < end; old++, object++)
        packed_set(&bounds, object + 1, packed_get(&bounds, old + 1) - (from - to));
    graph->object_addresses.count = graph->object_shapes.count = object;
    graph->references.count = graph->reference_fields.count = to + count;
}

static uint64_t count_dead_bytes(const struct heap_graph *graph, const uint64_t *marks)
{
    uint32_t count = heap_object_count(graph);
    uint64_t bytes = 0;

    for (uint32_t object = 0; (object = find_mark(marks, object, count, false)) < count; object++)
        bytes += heap_object_size(graph, object);
    return bytes;
}

static void sweep_objects(struct heap_graph *graph, struct numbering numbering)
{
    uint32_t count = heap_object_count(graph);

    graph->bytes -= count_dead_bytes(graph, numbering.marks);
    graph->object_addresses.count = graph->object_shapes.count = 0;
    graph->references.count = graph->reference_fields.count = 0;
    for (uint32_t first, end = 0; (first = find_mark(numbering.marks, end, count, true)) < count;) {
        end = find_mark(numbering.marks, first, count, false);
        keep_run(graph, first, end, numbering);
    }
    graph->reference_bounds.count =
        MIN(graph->reference_bounds.count, graph->object_shapes.count + 1);
}

static void sweep_roots(struct heap_graph *graph, struct numbering numbering)
{
    size_t roots = 0, pairs = 0;

    vec_for_each (root, &graph->roots) {
        root->object = renumber(numbering, root->object);
        if (root->object != NO_OBJECT)
            graph->roots.items[roots++] = *root;
    }
    vec_for_each (pair, &graph->weak_pairs) {
        *pair = (struct heap_weak_pair){renumber(numbering, pair->key),
                                        renumber(numbering, pair->value)};
        if (pair->key != NO_OBJECT)
            graph->weak_pairs.items[pairs++] = *pair;
    }
    graph->roots.count = roots;
    graph->weak_pairs.count = pairs;
}

struct error *liveness_sweep(struct liveness *liveness)
{
    CLEANUP(free_pointer) uint32_t *before = NULL;

    vec_deinit(&liveness->pending);
    TRY_ALLOC(before = large_array(word_count(liveness), sizeof(*before)));
    for (size_t word = 1; word < word_count(liveness); word++)
        before[word] = before[word - 1] + __builtin_popcountll(liveness->marks[word - 1]);
    sweep_objects(liveness->graph, (struct numbering){liveness->marks, before});
    sweep_roots(liveness->graph, (struct numbering){liveness->marks, before});
    return NULL;
}
