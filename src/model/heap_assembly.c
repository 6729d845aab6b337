#include "model/heap_assembly.h"

#include "base/buffer.h"

struct error *heap_add_class(struct heap_graph *graph, uint32_t *class)
{
    *class = (uint32_t)graph->classes.count;
    return vec_push(&graph->classes, (struct heap_class){0});
}

struct error *heap_name_class(struct heap_graph *graph, uint32_t class, const char *name,
                              const char *module)
{
    TRY(intern_string(&graph->type_names, name, &graph->classes.items[class].type));
    return heap_keep_string(graph, module, &graph->classes.items[class].module);
}

struct error *heap_intern_shape(struct heap_graph *graph, uint32_t class, uint64_t size,
                                uint32_t *shape)
{
    *shape = (uint32_t)graph->shapes.count;
    /* Larger objects are too few to be worth sharing. */
    if (size <= UINT32_MAX) {
        uint64_t *known;
        TRY_ALLOC(known = map_entry(&graph->shape_numbers, map_pair(class, (uint32_t)size)));
        if (*known) {
            *shape = (uint32_t)*known - 1;
            return NULL;
        }
        *known = (uint64_t)*shape + 1;
    }
    return vec_push(&graph->shapes, (struct heap_shape){size, class});
}

struct error *heap_intern_field(struct heap_graph *graph, const char *name, uint32_t *field)
{
    if (interner_count(&graph->field_names) == NO_FIELD)
        TRY(intern_string(&graph->field_names, "", field));
    return intern_string(&graph->field_names, name, field);
}

/* The arrays start as wide as any real heap needs, since widening a long one takes time. */
struct error *heap_begin_objects(struct heap_graph *graph)
{
    TRY(packed_reserve(&graph->object_addresses, 1, UINT32_MAX));
    TRY(packed_reserve(&graph->object_shapes, 1, UINT16_MAX));
    return packed_push(&graph->reference_bounds, 0);
}

struct error *heap_add_root(struct heap_graph *graph, uint32_t object, enum heap_root_kind kind,
                            const char *name)
{
    TRY(heap_keep_string(graph, name, &name));
    return vec_push(&graph->roots, (struct heap_root){object, kind, .name = name});
}

struct error *heap_mark_incomplete(struct heap_graph *graph, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer reason = {0};
    va_list arguments;

    if (graph->why_incomplete)
        return NULL;
    va_start(arguments, format);
    buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    TRY(buffer_check(&reason));
    return heap_keep_string(graph, buffer_string(&reason), &graph->why_incomplete);
}

void heap_drop_missing_references(struct heap_graph *graph)
{
    uint32_t *references = graph->references.items;
    size_t next = 0;
    size_t kept = 0;

    for (size_t bound = 1; bound < graph->reference_bounds.count; bound++) {
        uint64_t announced = packed_get(&graph->reference_bounds, bound);
        for (size_t end = MIN(announced, graph->references.count); next < end; next++) {
            references[kept] = references[next];
            if (heap_has_fields(graph))
                packed_move(&graph->reference_fields, kept, next, 1);
            kept += references[next] != NO_OBJECT;
        }
        if (kept != announced)
            packed_set(&graph->reference_bounds, bound, kept);
    }
    graph->references.count = kept;
    graph->reference_fields.count = MIN(graph->reference_fields.count, kept);
}

/* Moves the references from `start` until `end` up by `gap`, and puts a new one below them. */
static void insert_reference(struct heap_graph *graph, size_t start, size_t end, size_t gap,
                             uint32_t object)
{
    uint32_t *references = graph->references.items;
    struct packed *fields = &graph->reference_fields;

    memmove(references + start + gap, references + start, (end - start) * sizeof(*references));
    references[start + gap - 1] = object;
    if (!heap_has_fields(graph))
        return;
    packed_move(fields, start + gap, start, end - start);
    packed_set(fields, start + gap - 1, NO_FIELD);
}

struct error *heap_link_weak_pairs(struct heap_graph *graph)
{
    struct packed *bounds = &graph->reference_bounds;
    size_t unmoved = graph->references.count;
    uint32_t object = heap_object_count(graph);

    if (graph->weak_pairs.count == 0)
        return NULL;
    vec_sort(&graph->weak_pairs, heap_weak_pair_compare);
    TRY(vec_extend_to(&graph->references, unmoved + graph->weak_pairs.count));
    TRY(packed_reserve(bounds, bounds->count, graph->references.count));
    while (heap_has_fields(graph) && graph->reference_fields.count < graph->references.count)
        TRY(packed_push(&graph->reference_fields, NO_FIELD));

    /* From the end: what lies behind a key moves up by the pairs that are still to be placed. */
    size_t end = unmoved;
    for (size_t left = graph->weak_pairs.count; left > 0; left--) {
        struct heap_weak_pair pair = graph->weak_pairs.items[left - 1];
        for (; object > pair.key; object--) {
            end = packed_get(bounds, object);
            packed_set(bounds, object, end + left);
        }
        insert_reference(graph, end, unmoved, left, pair.value);
        unmoved = end;
    }
    return NULL;
}

static int compare_roots(const void *left, const void *right)
{
    const struct heap_root *a = left;
    const struct heap_root *b = right;

    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->name == b->name ? COMPARE(a->object, b->object) : strcmp(a->name, b->name);
}

int heap_range_compare(const void *left, const void *right)
{
    const struct heap_range *a = left;
    const struct heap_range *b = right;

    return a->start == b->start ? COMPARE(a->end, b->end) : COMPARE(a->start, b->start);
}

struct error *heap_seal(struct heap_graph *graph)
{
    vec_sort(&graph->roots, compare_roots);
    vec_sort(&graph->weak_pairs, heap_weak_pair_compare);
    vec_sort(&graph->ranges, heap_range_compare);
    map_deinit(&graph->shape_numbers);
    /* So that an empty list of references still points somewhere. */
    return vec_reserve(&graph->references, 1);
}
