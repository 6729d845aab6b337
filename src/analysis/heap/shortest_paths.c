#include "analysis/heap/shortest_paths.h"

#include "base/large_array.h"

/* A breadth-first search, whose queue is the stretch of `order` between `searched` and `found`. */
struct search {
    struct shortest_paths *paths;
    uint32_t searched;
    uint32_t found;
    VEC(uint32_t) put_off; /* holders that refer into the middle of a list of the runtime's */
    VEC(uint32_t) work_queues;
    bool takes_any_way;
};

static void search_deinit(struct search *search)
{
    vec_deinit(&search->put_off);
    vec_deinit(&search->work_queues);
}

static void find(struct search *search, uint32_t object, uint32_t holder)
{
    search->paths->holders[object] = holder;
    search->paths->order[search->found++] = object;
}

/* Any Timer leads to all the others, and any registration to all of its token's, but owns none. */
static bool is_side_entry(enum heap_role holder, enum heap_role role)
{
    return (role == ROLE_TIMER || role == ROLE_REGISTRATION) && !role_is_part(holder, holder, role);
}

/* Finds what the holder refers to, and notes whether any of that is of its own type. */
static inline struct error *expand(struct search *search, uint32_t holder, uint32_t own_type,
                                   bool *is_linked)
{
    const struct heap_graph *graph = search->paths->roots->graph;
    const struct type_traits *types = search->paths->traits.types;
    struct heap_references held = heap_object_references(graph, holder);
    bool is_put_off = false;

    TRY(observer_check(search->paths->roots->observer));
    for (size_t i = 0; i < held.count; i++) {
        if (search->paths->holders[held.objects[i]] != NO_OBJECT)
            continue;
        uint32_t type = heap_object_type(graph, held.objects[i]);
        if (UNLIKELY(is_side_entry(types[own_type].role, types[type].role)) &&
            !search->takes_any_way) {
            is_put_off = true;
            continue;
        }
        find(search, held.objects[i], holder);
        *is_linked |= type == own_type;
    }
    return is_put_off ? vec_push(&search->put_off, holder) : NULL;
}

/* A list or a tree counts as one step, so that whoever comes to it first gets all of it. */
static struct error *visit(struct search *search, uint32_t holder)
{
    const struct heap_graph *graph = search->paths->roots->graph;
    uint32_t type = heap_object_type(graph, holder);
    uint32_t next = search->found;
    bool is_linked = false;

    TRY(expand(search, holder, type, &is_linked));
    for (; is_linked && next < search->found; next++) {
        uint32_t object = search->paths->order[next];
        if (heap_object_type(graph, object) == type)
            TRY(expand(search, object, type, &is_linked));
    }
    return NULL;
}

/* Most objects lead to nothing new, and their types need not be looked up. */
static bool leads_on(const struct shortest_paths *paths, uint32_t holder)
{
    struct heap_references held = heap_object_references(paths->roots->graph, holder);

    for (size_t i = 0; i < held.count; i++) {
        if (paths->holders[held.objects[i]] == NO_OBJECT)
            return true;
    }
    return false;
}

static struct error *visit_next(struct search *search)
{
    uint32_t holder = search->paths->order[search->searched++];

    if (!leads_on(search->paths, holder))
        return NULL;
    if (shortest_path_traits(search->paths, holder)->role == ROLE_WORK_QUEUE)
        return vec_push(&search->work_queues, holder);
    return visit(search, holder);
}

static struct error *exhaust(struct search *search)
{
    while (search->searched < search->found || search->put_off.count > 0) {
        search->takes_any_way = search->searched == search->found;
        TRY(search->takes_any_way ? visit(search, search->put_off.items[--search->put_off.count])
                                  : visit_next(search));
    }
    return NULL;
}

/* A work item refers to all that it will work on. It owns only what nothing else leads to. */
static struct error *exhaust_work_queues(struct search *search)
{
    while (search->work_queues.count > 0) {
        TRY(visit(search, search->work_queues.items[--search->work_queues.count]));
        TRY(exhaust(search));
    }
    return NULL;
}

struct error *shortest_paths_init(struct shortest_paths *paths, const struct root_set *roots)
{
    CLEANUP(search_deinit) struct search search = {.paths = paths};
    uint32_t count = heap_object_count(roots->graph);

    *paths = (struct shortest_paths){.roots = roots};
    TRY(heap_traits_init(&paths->traits, roots->graph));
    TRY_ALLOC(paths->order = large_array(count, sizeof(*paths->order)));
    TRY_ALLOC(paths->holders = large_array(count, sizeof(*paths->holders)));
    memset(paths->holders, 0xff, count * sizeof(*paths->holders));
    for (uint32_t index = 0; index < roots->groups.count; index++) {
        const struct root_group *group = &roots->groups.items[index];
        if (index > 0 && !root_groups_are_peers(group - 1, group))
            TRY(exhaust(&search));
        if (group->is_unreachable)
            TRY(exhaust_work_queues(&search));
        for (size_t i = group->first; i < group->end; i++) {
            if (paths->holders[roots->objects.items[i]] == NO_OBJECT)
                find(&search, roots->objects.items[i], count + index);
        }
    }
    TRY(exhaust(&search));
    return exhaust_work_queues(&search);
}

void shortest_paths_deinit(struct shortest_paths *paths)
{
    heap_traits_deinit(&paths->traits);
    free(paths->order);
    free(paths->holders);
}
