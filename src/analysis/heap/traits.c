#include "analysis/heap/traits.h"

#include "analysis/heap/type_names.h"
#include "analysis/heap/type_totals.h"
#include "base/match.h"

enum {
    DELEGATE_WORDS = 8
};

const struct type_traits traits_of_nothing = {ROLE_MACHINERY, .is_runtime = true};

static struct error *judge_types(struct heap_traits *traits, const struct heap_graph *graph)
{
    CLEANUP(free_pointer) struct type_total *totals = NULL;
    CLEANUP(buffer_deinit) struct buffer definition = {0};

    TRY(heap_type_totals(graph, &totals));
    TRY_ALLOC(traits->types = calloc(heap_type_count(graph) + 1, sizeof(*traits->types)));
    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        if (totals[type].count == 0)
            continue;
        buffer_clear(&definition);
        type_append_definition_name(&definition, heap_type_name(graph, type));
        traits->types[type] = (struct type_traits){
            .role = type_role_of(buffer_string(&definition)),
            .is_own = heap_type_owner(graph, type) == OWNER_USER,
            .is_runtime = heap_type_owner(graph, type) == OWNER_RUNTIME,
            .count = (uint32_t)totals[type].count,
            .module = totals[type].module,
        };
    }
    return buffer_check(&definition);
}

static bool starts_with_type(const struct heap_graph *graph, uint32_t array, uint32_t type)
{
    struct heap_references elements = heap_object_references(graph, array);

    return elements.count > 1 && heap_object_type(graph, elements.objects[0]) == type &&
           strcmp(heap_type_name(graph, heap_object_type(graph, array)), "System.Object[]") == 0;
}

/* A delegate with several targets refers to itself, and to an array of delegates of its type. */
static bool is_multicast_delegate(const struct heap_graph *graph, uint32_t object)
{
    struct heap_references fields = heap_object_references(graph, object);
    bool has_itself = false, has_list = false;

    for (size_t i = 0; i < fields.count; i++)
        has_itself |= fields.objects[i] == object;
    for (size_t i = 0; i < fields.count && has_itself; i++)
        has_list |= starts_with_type(graph, fields.objects[i], heap_object_type(graph, object));
    return has_list;
}

/* Besides its service, a call site refers to what says how to make one. */
static struct error *note_singletons(struct heap_traits *traits, const struct heap_graph *graph,
                                     uint32_t call_site)
{
    struct heap_references held = heap_object_references(graph, call_site);

    for (size_t i = 0; i < held.count; i++) {
        uint32_t type = heap_object_type(graph, held.objects[i]);
        enum heap_role role = traits->types[type].role;
        const char *name = heap_type_name(graph, type);
        if ((role == ROLE_DATA || (role_is_container(role) && role != ROLE_ARRAY)) &&
            !starts_with(name, "System.Runtime") && !starts_with(name, "System.Reflection."))
            TRY(map_put(&traits->singletons, held.objects[i], true));
    }
    return NULL;
}

static struct error *examine(struct heap_traits *traits, const struct heap_graph *graph,
                             uint32_t object)
{
    struct type_traits *type = &traits->types[heap_object_type(graph, object)];

    if (type->role == ROLE_CALL_SITE)
        return note_singletons(traits, graph, object);
    if (is_multicast_delegate(graph, object))
        type->role = ROLE_EVENT_HANDLER;
    return NULL;
}

/* Only call sites, and what has the size of a delegate, are worth a look. */
static void pick_shapes(const struct heap_traits *traits, const struct heap_graph *graph,
                        bool *is_picked)
{
    uint64_t delegate_size = DELEGATE_WORDS * (uint64_t)(graph->origin.pointer_size ?: 8);

    vec_for_each (shape, &graph->shapes) {
        enum heap_role role = traits->types[graph->classes.items[shape->class].type].role;
        *is_picked++ =
            role == ROLE_CALL_SITE || (role == ROLE_DATA && shape->size == delegate_size);
    }
}

struct error *heap_traits_init(struct heap_traits *traits, const struct heap_graph *graph)
{
    CLEANUP(free_pointer) bool *is_picked = NULL; /* by shape */

    *traits = (struct heap_traits){0};
    TRY(judge_types(traits, graph));
    TRY_ALLOC(is_picked = calloc(graph->shapes.count + 1, sizeof(*is_picked)));
    pick_shapes(traits, graph, is_picked);
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        if (is_picked[packed_get(&graph->object_shapes, object)])
            TRY(examine(traits, graph, object));
    }
    return NULL;
}

void heap_traits_deinit(struct heap_traits *traits)
{
    free(traits->types);
    map_deinit(&traits->singletons);
}
