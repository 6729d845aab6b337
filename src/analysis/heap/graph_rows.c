#include "analysis/heap/graph_rows.h"

#include "analysis/heap/type_totals.h"
#include "base/large_array.h"

static const struct column object_columns[] = {
    {"id", COLUMN_ID, COLUMN_KEY},
    {"address", COLUMN_ADDRESS},
    {"type", COLUMN_TEXT},
    {"bytes", COLUMN_BYTES},
    {"generation", COLUMN_TEXT},
    {"retained_bytes", COLUMN_BYTES},
    {"dominator", COLUMN_ID, COLUMN_INDEXED},
    {"heap", COLUMN_ID},
};

static const struct column reference_columns[] = {
    {"source", COLUMN_ID, COLUMN_INDEXED},
    {"target", COLUMN_ID, COLUMN_INDEXED},
    {"heap", COLUMN_ID},
    {"field", COLUMN_TEXT},
};

static const struct column type_columns[] = {
    {"type", COLUMN_TEXT},   {"count", COLUMN_COUNT},
    {"bytes", COLUMN_BYTES}, {"retained_bytes", COLUMN_BYTES},
    {"module", COLUMN_TEXT}, {"heap", COLUMN_ID},
};

static const struct column root_columns[] = {
    {"object", COLUMN_ID, COLUMN_INDEXED},
    {"kind", COLUMN_TEXT},
    {"name", COLUMN_TEXT},
    {"heap", COLUMN_ID},
};

/* Where an object stands in the dominator tree. */
struct position {
    uint32_t place;
    uint32_t parent;
};

static void find_positions(const struct dominator_tree *tree, struct position *positions)
{
    for (uint32_t place = WHOLE_HEAP; place < dominator_tree_end(tree); place++) {
        dominator_for_each_child (child, tree, place)
            positions[tree->objects[child]] = (struct position){child, place};
    }
}

static struct error *add_objects(const struct numbered_heap *heap, struct table *table)
{
    const struct heap_graph *graph = heap->graph;
    const struct dominator_tree *tree = heap->dominators;
    CLEANUP(free_pointer) struct position *positions = NULL;

    if (tree) {
        TRY_ALLOC(positions = large_array(dominator_tree_end(tree), sizeof(*positions)));
        find_positions(tree, positions);
    }
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        enum heap_generation generation = heap_object_generation(graph, object);
        struct position at = tree ? positions[object] : (struct position){0};
        const struct value cells[ARRAY_SIZE(object_columns)] = {
            value_uint(heap->first_id + object),
            value_uint(heap_object_address(graph, object)),
            value_text(heap_type_name(graph, heap_object_type(graph, object))),
            value_uint(heap_object_size(graph, object)),
            value_if(generation != GENERATION_UNKNOWN,
                     value_text(heap_generation_name(generation))),
            tree ? value_uint(dominator_retained_bytes(tree, at.place)) : value_null(),
            at.parent != WHOLE_HEAP ? value_uint(heap->first_id + tree->objects[at.parent])
                                    : value_null(),
            value_uint(heap->number),
        };
        TRY(table_row(table, cells));
    }
    return NULL;
}

static struct error *add_references(const struct numbered_heap *heap, struct table *table)
{
    for (uint32_t object = 0; object < heap_object_count(heap->graph); object++) {
        struct heap_references references = heap_object_references(heap->graph, object);
        for (size_t i = 0; i < references.count; i++) {
            const char *field = heap_field_name(
                heap->graph, heap_reference_field(heap->graph, &references.objects[i]));
            const struct value cells[ARRAY_SIZE(reference_columns)] = {
                value_uint(heap->first_id + object),
                value_uint(heap->first_id + references.objects[i]),
                value_uint(heap->number),
                value_if(*field, value_text(field)),
            };
            TRY(table_row(table, cells));
        }
    }
    return NULL;
}

static struct error *add_types(const struct numbered_heap *heap, struct table *table)
{
    CLEANUP(free_pointer) struct type_total *totals = NULL;
    CLEANUP(free_pointer) uint64_t *retained = NULL;

    TRY(heap_type_totals(heap->graph, &totals));
    if (heap->dominators)
        TRY(dominator_retained_by_type(heap->dominators, &retained));
    for (uint32_t type = 0; type < heap_type_count(heap->graph); type++) {
        const struct type_total *total = &totals[type];
        if (total->count == 0)
            continue;
        const struct value cells[ARRAY_SIZE(type_columns)] = {
            value_text(heap_type_name(heap->graph, type)),
            value_uint(total->count),
            value_uint(total->bytes),
            retained ? value_uint(retained[type]) : value_null(),
            value_if(*total->module, value_text(total->module)),
            value_uint(heap->number),
        };
        TRY(table_row(table, cells));
    }
    return NULL;
}

static struct error *add_roots(const struct numbered_heap *heap, struct table *table)
{
    vec_for_each (root, &heap->graph->roots) {
        const struct value cells[ARRAY_SIZE(root_columns)] = {
            value_uint(heap->first_id + root->object),
            value_text(heap_root_kind_name(root->kind)),
            value_if(*root->name, value_text(root->name)),
            value_uint(heap->number),
        };
        TRY(table_row(table, cells));
    }
    return NULL;
}

const struct heap_table heap_tables[] = {
    {{"objects", "objects", TABLE_COLUMNS(object_columns)}, add_objects},
    {{"refs", "references", TABLE_COLUMNS(reference_columns)}, add_references},
    {{"types", "types", TABLE_COLUMNS(type_columns)}, add_types},
    {{"roots", "roots", TABLE_COLUMNS(root_columns)}, add_roots},
};
