#include "support/heap_sketch.h"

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

void sketch_finish(struct heap_graph *graph)
{
    assert_ok(heap_link_weak_pairs(graph));
    assert_ok(heap_seal(graph));
}
