#include "analysis/heap/statics_arrays.h"

enum object_mark {
    IS_NAMED_STATIC = 1 << 0,
    IS_EXAMINED_ARRAY = 1 << 1,
};

static bool is_handle_to_array(const struct heap_graph *graph, const struct heap_root *root)
{
    return (root->kind == ROOT_PINNED_HANDLE || root->kind == ROOT_STRONG_HANDLE) &&
           strcmp(heap_type_name(graph, heap_object_type(graph, root->object)),
                  "System.Object[]") == 0;
}

/* A program cannot pin an object[], so a pinned one is the runtime's. Others hold a named static.
 */
static bool is_statics_array(const struct heap_graph *graph, const struct heap_root *root,
                             const uint8_t *marks)
{
    struct heap_references fields = heap_object_references(graph, root->object);

    if (root->kind == ROOT_PINNED_HANDLE ||
        heap_object_generation(graph, root->object) == GENERATION_PINNED)
        return true;
    for (size_t i = 0; i < fields.count; i++) {
        if (marks[fields.objects[i]] & IS_NAMED_STATIC)
            return true;
    }
    return false;
}

struct error *visit_unnamed_statics(const struct heap_graph *graph, struct map *arrays,
                                    static_visitor *visit, void *context)
{
    CLEANUP(free_pointer) uint8_t *marks = NULL;

    /* Only the pages of a few marks are ever touched. */
    TRY_ALLOC(marks = calloc((size_t)heap_object_count(graph) + 1, 1));
    vec_for_each (root, &graph->roots) {
        if (is_named_static(root))
            marks[root->object] |= IS_NAMED_STATIC;
    }
    vec_for_each (root, &graph->roots) {
        if (root->kind == ROOT_STATIC && !*root->name)
            TRY(visit(context, root->object));
        if (!is_handle_to_array(graph, root) || marks[root->object] & IS_EXAMINED_ARRAY)
            continue;
        marks[root->object] |= IS_EXAMINED_ARRAY;
        if (!is_statics_array(graph, root, marks))
            continue;
        TRY(map_put(arrays, root->object, true));
        struct heap_references fields = heap_object_references(graph, root->object);
        for (size_t i = 0; i < fields.count; i++) {
            if (!(marks[fields.objects[i]] & IS_NAMED_STATIC))
                TRY(visit(context, fields.objects[i]));
        }
    }
    return NULL;
}
