#include "model/heap_graph.h"

#include "base/match.h"

void heap_graph_deinit(struct heap_graph *graph)
{
    vec_deinit(&graph->roots);
    vec_deinit(&graph->weak_pairs);
    vec_deinit(&graph->ranges);
    packed_deinit(&graph->object_addresses);
    packed_deinit(&graph->object_shapes);
    packed_deinit(&graph->reference_bounds);
    vec_deinit(&graph->references);
    packed_deinit(&graph->reference_fields);
    vec_deinit(&graph->shapes);
    vec_deinit(&graph->classes);
    map_deinit(&graph->shape_numbers);
    address_book_deinit(&graph->address_book);
    interner_deinit(&graph->type_names);
    interner_deinit(&graph->field_names);
    vec_deinit(&graph->type_owners);
    owner_table_deinit(&graph->owners);
    interner_deinit(&graph->strings);
    *graph = (struct heap_graph){0};
}

uint32_t heap_field_between(const struct heap_graph *graph, uint32_t holder, uint32_t object)
{
    struct heap_references held = heap_object_references(graph, holder);

    for (size_t i = 0; heap_has_fields(graph) && i < held.count; i++) {
        if (held.objects[i] == object)
            return heap_reference_field(graph, &held.objects[i]);
    }
    return NO_FIELD;
}

static int compare_address_to_range(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct heap_range *range = item;

    return address < range->start ? -1 : address >= range->end;
}

const struct heap_range *heap_find_range(const struct heap_range *ranges, size_t count,
                                         uint64_t address)
{
    return count > 0 ? bsearch(&address, ranges, count, sizeof(*ranges), compare_address_to_range)
                     : NULL;
}

enum heap_generation heap_object_generation(const struct heap_graph *graph, uint32_t object)
{
    const struct heap_range *range = heap_find_range(graph->ranges.items, graph->ranges.count,
                                                     heap_object_address(graph, object));

    return range ? range->generation : GENERATION_UNKNOWN;
}

uint32_t heap_find_object(const struct heap_graph *graph, uint64_t address)
{
    uint64_t code;

    if (!address_find_code(&graph->address_book, address, &code))
        return NO_OBJECT;
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        if (packed_get(&graph->object_addresses, object) == code)
            return object;
    }
    return NO_OBJECT;
}

uint32_t heap_count_unnamed_types(const struct heap_graph *graph)
{
    uint32_t count = 0;

    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        const char *name = heap_type_name(graph, type);
        count += starts_with(name, UNNAMED_TYPE_PREFIX) || starts_with(name, "UNKNOWN 0x");
    }
    return count;
}

int heap_weak_pair_compare(const void *left, const void *right)
{
    const struct heap_weak_pair *a = left;
    const struct heap_weak_pair *b = right;

    return COMPARE(map_pair(a->key, a->value), map_pair(b->key, b->value));
}

bool heap_is_weak_pair(const struct heap_graph *graph, uint32_t key, uint32_t value)
{
    struct heap_weak_pair pair = {key, value};

    return graph->weak_pairs.count > 0 &&
           bsearch(&pair, graph->weak_pairs.items, graph->weak_pairs.count, sizeof(pair),
                   heap_weak_pair_compare);
}

const char *heap_root_kind_name(enum heap_root_kind kind)
{
    static const char *const names[ROOT_KIND_COUNT] = {
        [ROOT_STATIC] = "static",
        [ROOT_THREAD_STATIC] = "thread static",
        [ROOT_STACK] = "stack",
        [ROOT_STRONG_HANDLE] = "strong handle",
        [ROOT_PINNED_HANDLE] = "pinned handle",
        [ROOT_COUNTED_HANDLE] = "COM handle",
        [ROOT_FINALIZER_QUEUE] = "finalizer queue",
        [ROOT_OTHER] = "other root",
        [ROOT_WEAK_TABLE_VALUE] = "dependent handle",
        [ROOT_WEAK_HANDLE] = "weak handle",
    };
    return names[kind];
}

const char *heap_generation_name(enum heap_generation generation)
{
    static const char *const names[GENERATION_COUNT] = {"gen0",   "gen1",   "gen2",   "large",
                                                        "pinned", "frozen", "unknown"};
    return names[generation];
}
