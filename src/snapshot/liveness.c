#include "snapshot/liveness.h"

#include "base/large_array.h"

static size_t word_count(const struct liveness *liveness)
{
    return heap_object_count(liveness->graph) / MARKS_IN_WORD + 1;
}

struct error *liveness_init(struct liveness *liveness, struct heap_graph *graph)
{
    *liveness = (struct liveness){graph};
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
    liveness_keep(liveness, object);
    return vec_push(&liveness->pending, object);
}

struct error *liveness_mark(struct liveness *liveness)
{
    const struct heap_graph graph = *liveness->graph; /* a copy, which no store can change */

    vec_for_each (root, &graph.roots) {
        if (heap_root_retains(root))
            TRY(reach(liveness, root->object));
    }
    while (liveness->pending.count > 0) {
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

static void sweep_objects(const struct liveness *liveness, struct numbering numbering)
{
    struct heap_graph graph = *liveness->graph;
    uint32_t *references = graph.references.items;
    uint32_t objects = 0;
    uint64_t next = 0, kept = 0;

    graph.bytes = 0;
    for (uint32_t object = 0; object < heap_object_count(&graph); object++) {
        uint64_t end = packed_get(&graph.reference_bounds, (size_t)object + 1);
        if (!is_live(liveness, object)) {
            next = end;
            continue;
        }
        for (; next < end; next++) {
            if (UNLIKELY(references[next] == NO_OBJECT))
                continue;
            packed_move(&graph.reference_fields, kept, next);
            references[kept++] = renumber(numbering, references[next]);
        }
        graph.bytes += heap_object_size(&graph, object);
        packed_move(&graph.object_addresses, objects, object);
        packed_move(&graph.object_shapes, objects, object);
        packed_set(&graph.reference_bounds, ++objects, kept);
    }
    graph.object_addresses.count = graph.object_shapes.count = objects;
    graph.reference_bounds.count = MIN(graph.reference_bounds.count, (size_t)objects + 1);
    graph.references.count = graph.reference_fields.count = kept;
    *liveness->graph = graph;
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
    sweep_objects(liveness, (struct numbering){liveness->marks, before});
    sweep_roots(liveness->graph, (struct numbering){liveness->marks, before});
    return NULL;
}
