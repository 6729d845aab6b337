#include "support/heap_sketch.h"

#include "base/match.h"
#include "support/test.h"

uint32_t sketch_object_with(struct heap_graph *graph, const char *type, uint64_t size,
                            const uint32_t *references, size_t count)
{
    uint32_t object = heap_object_count(graph);
    uint32_t class;
    uint32_t shape;

    /* Here each type has one class, of the same number. */
    if (!interner_find(&graph->type_names, type, strlen(type), &class)) {
        assert_ok(heap_add_class(graph, &class));
        assert_ok(heap_name_class(graph, class, type, "/app/Sketch.dll"));
    }
    assert_ok(heap_intern_shape(graph, class, size, &shape));
    assert_ok(vec_append(&graph->references, references, count));
    assert_ok(
        heap_add_object(graph, UINT64_C(0x1000) * (object + 1), shape, graph->references.count));
    return object;
}

void sketch_root(struct heap_graph *graph, uint32_t object, enum heap_root_kind kind,
                 const char *name)
{
    assert_ok(heap_add_root(graph, object, kind, name));
}

void sketch_weak_pair(struct heap_graph *graph, uint32_t key, uint32_t value)
{
    assert_ok(vec_push(&graph->weak_pairs, (struct heap_weak_pair){key, value}));
}

static void pad_fields(struct heap_graph *graph, size_t count)
{
    while (graph->reference_fields.count < count)
        assert_ok(packed_push(&graph->reference_fields, NO_FIELD));
}

void sketch_field(struct heap_graph *graph, size_t index, const char *name)
{
    uint32_t field;

    pad_fields(graph, packed_get(&graph->reference_bounds, heap_object_count(graph) - 1) + index);
    assert_ok(heap_intern_field(graph, name, &field));
    assert_ok(packed_push(&graph->reference_fields, field));
}

static enum owner owner_of(const char *name)
{
    if (starts_with(name, "App."))
        return OWNER_USER;
    return starts_with(name, "Lib.") ? OWNER_PACKAGE : OWNER_RUNTIME;
}

void sketch_finish(struct heap_graph *graph)
{
    if (heap_has_fields(graph))
        pad_fields(graph, graph->references.count);
    assert_ok(heap_link_weak_pairs(graph));
    assert_ok(heap_seal(graph));
    graph->type_owners.count = 0;
    for (uint32_t type = 0; type < heap_type_count(graph); type++)
        assert_ok(vec_push(&graph->type_owners, owner_of(heap_type_name(graph, type))));
    vec_for_each (root, &graph->roots)
        root->owner = owner_of(root->name) == OWNER_USER ? OWNER_USER : OWNER_UNKNOWN;
}
