#include "analysis/heap/type_totals.h"

struct error *heap_type_totals(const struct heap_graph *graph, struct type_total **totals)
{
    CLEANUP(free_pointer) uint32_t *counts = NULL; /* by shape */

    TRY_ALLOC(counts = calloc(graph->shapes.count + 1, sizeof(*counts)));
    TRY_ALLOC(*totals = calloc(heap_type_count(graph) + 1, sizeof(**totals)));
    for (uint32_t type = 0; type < heap_type_count(graph); type++)
        (*totals)[type] = (struct type_total){.type = type, .module = ""};
    for (uint32_t object = 0; object < heap_object_count(graph); object++)
        counts[packed_get(&graph->object_shapes, object)]++;
    for (size_t i = 0; i < graph->shapes.count; i++) {
        const struct heap_shape *shape = &graph->shapes.items[i];
        const struct heap_class *class = &graph->classes.items[shape->class];
        struct type_total *total = &(*totals)[class->type];

        if (total->count == 0 || !*total->module)
            total->module = class->module;
        total->count += counts[i];
        total->bytes += counts[i] * shape->size;
    }
    return NULL;
}
