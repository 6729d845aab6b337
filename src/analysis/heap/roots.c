#include "analysis/heap/roots.h"

#include "analysis/heap/statics_arrays.h"
#include "base/large_array.h"
#include "clr/names.h"

enum object_mark {
    IS_REACHED = 1 << 0,
    HAS_UNREACHED_HOLDER = 1 << 1,
};

struct root_search {
    struct root_set *roots;
    struct root_group last_group; /* as add_root() got it */
    uint8_t *marks;
    VEC(uint32_t) pending;
};

static void search_deinit(struct root_search *search)
{
    free(search->marks);
    vec_deinit(&search->pending);
}

static struct error *start_group(struct root_set *roots, struct root_group group)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    const char *kind = heap_root_kind_name(group.kind);

    clr_append_field_name(&name, group.name);
    TRY(arena_take_text(&roots->labels, &name, &group.name));
    if (*group.name)
        TRY_ALLOC(group.label = arena_printf(&roots->labels, "%s %s", kind, group.name));
    else if (!group.label)
        group.label = kind;
    group.first = roots->objects.count;
    return vec_push(&roots->groups, group);
}

/* Marks all that the object leads to. */
static struct error *reach_from(struct root_search *search, uint32_t object)
{
    if (search->marks[object] & IS_REACHED)
        return NULL;
    search->marks[object] |= IS_REACHED;
    TRY(vec_push(&search->pending, object));
    while (search->pending.count > 0) {
        TRY(observer_check(search->roots->observer));
        uint32_t holder = search->pending.items[--search->pending.count];
        struct heap_references held = heap_object_references(search->roots->graph, holder);
        for (size_t i = 0; i < held.count; i++) {
            if (search->marks[held.objects[i]] & IS_REACHED)
                continue;
            search->marks[held.objects[i]] |= IS_REACHED;
            TRY(vec_push(&search->pending, held.objects[i]));
        }
    }
    return NULL;
}

/* Adds the object to the last group, or to a new one if that has another kind or name. */
static struct error *add_root(struct root_search *search, struct root_group group, uint32_t object)
{
    struct root_set *roots = search->roots;
    const struct root_group *last = &search->last_group;

    if (!last->name || last->kind != group.kind || last->label != group.label ||
        strcmp(last->name, group.name) != 0)
        TRY(start_group(roots, group));
    search->last_group = group;
    TRY(vec_push(&roots->objects, object));
    vec_last(&roots->groups)->end = roots->objects.count;
    return reach_from(search, object);
}

/* Each such field is a root, so that no array seems to own what its fields hold. */
static struct error *add_unnamed_static(void *search, uint32_t object)
{
    return add_root(search, (struct root_group){"static (unnamed)", "", ROOT_STATIC}, object);
}

static struct error *add_reported_root(struct root_search *search, const struct heap_root *root)
{
    struct root_group group = {.name = root->name, .kind = root->kind, .owner = root->owner};

    return add_root(search, group, root->object);
}

static struct error *add_real_roots(struct root_search *search)
{
    struct root_set *roots = search->roots;

    vec_for_each (root, &roots->graph->roots) {
        if (is_named_static(root))
            TRY(add_reported_root(search, root));
    }
    TRY(visit_unnamed_statics(roots->graph, &roots->statics_arrays, add_unnamed_static, search));
    vec_for_each (root, &roots->graph->roots) {
        if (heap_root_retains(root) && root->kind != ROOT_STATIC && !is_named_static(root))
            TRY(add_reported_root(search, root));
    }
    return NULL;
}

/* The runtime never frees what it has frozen, such as string literals, so it reports no root. */
static struct error *add_frozen(struct root_search *search)
{
    const struct heap_graph *graph = search->roots->graph;
    const struct root_group frozen = {"frozen heap", "", ROOT_OTHER};
    struct heap_range span = {.start = UINT64_MAX};

    vec_for_each (range, &graph->ranges) {
        if (range->generation == GENERATION_FROZEN)
            span = (struct heap_range){MIN(span.start, range->start), MAX(span.end, range->end)};
    }
    for (uint32_t object = 0; span.end > 0 && object < heap_object_count(graph); object++) {
        uint64_t address = heap_object_address(graph, object);
        if (address >= span.start && address < span.end &&
            heap_object_generation(graph, object) == GENERATION_FROZEN)
            TRY(add_root(search, frozen, object));
    }
    return NULL;
}

/* Adds, as an unreachable root, each object that has none of these marks when its turn comes. */
static struct error *adopt_unless(struct root_search *search, uint8_t marks)
{
    const struct root_group unreachable = {UNREACHABLE_LABEL, "", ROOT_OTHER,
                                           .is_unreachable = true};

    for (uint32_t object = 0; object < heap_object_count(search->roots->graph); object++) {
        if (!(search->marks[object] & marks))
            TRY(add_root(search, unreachable, object));
    }
    return NULL;
}

/* What was cut off from its root keeps its structure: only its topmost objects become roots. */
static struct error *add_unreachable(struct root_search *search)
{
    struct root_set *roots = search->roots;

    for (uint32_t object = 0; object < heap_object_count(roots->graph); object++) {
        if (search->marks[object] & IS_REACHED)
            continue;
        roots->unreachable_count++;
        roots->unreachable_bytes += heap_object_size(roots->graph, object);
        struct heap_references held = heap_object_references(roots->graph, object);
        for (size_t i = 0; i < held.count; i++)
            search->marks[held.objects[i]] |= HAS_UNREACHED_HOLDER;
    }
    if (roots->unreachable_count == 0)
        return NULL;
    TRY(adopt_unless(search, IS_REACHED | HAS_UNREACHED_HOLDER));
    return adopt_unless(search, IS_REACHED); /* cycles have no top */
}

struct error *root_set_init(struct root_set *roots, const struct heap_graph *graph,
                            const struct observer *observer)
{
    CLEANUP(search_deinit) struct root_search search = {.roots = roots};

    *roots = (struct root_set){graph, observer};
    TRY_ALLOC(search.marks = large_array((size_t)heap_object_count(graph) + 1, 1));
    TRY(add_real_roots(&search));
    TRY(add_frozen(&search));
    TRY(add_unreachable(&search));
    /* Walks number the groups after the objects, and keep the highest numbers for "none". */
    if (heap_object_count(graph) + roots->groups.count >= NO_OBJECT - 2)
        return error_new("the heap has too many objects to analyse");
    return NULL;
}

void root_set_deinit(struct root_set *roots)
{
    vec_deinit(&roots->groups);
    vec_deinit(&roots->objects);
    map_deinit(&roots->statics_arrays);
    arena_deinit(&roots->labels);
}

struct error *root_index_init(struct root_index *index, const struct root_set *roots)
{
    *index = (struct root_index){.roots = roots};
    for (size_t number = roots->groups.count; number-- > 0;) {
        const struct root_group *group = &roots->groups.items[number];
        for (size_t i = group->first; i < group->end && !group->is_unreachable; i++)
            TRY(map_put(&index->groups, roots->objects.items[i], number));
    }
    return NULL;
}

void root_index_deinit(struct root_index *index)
{
    map_deinit(&index->groups);
}

const struct root_group *root_index_find(const struct root_index *index, uint32_t object)
{
    const uint64_t *number = map_find(&index->groups, object);

    return number ? &index->roots->groups.items[*number] : NULL;
}
