#include "analysis/heap/shortest_paths.h"

#include "base/large_array.h"

/* A breadth-first search, whose queue is the stretch of `order` between these two. */
struct search {
    struct shortest_paths *paths;
    uint32_t searched;
    uint32_t found;
};

static void find(struct search *search, uint32_t object, uint32_t holder)
{
    if (search->paths->holders[object] == NO_OBJECT) {
        search->paths->holders[object] = holder;
        search->paths->order[search->found++] = object;
    }
}

static void exhaust(struct search *search)
{
    const struct heap_graph *graph = search->paths->roots->graph;

    while (search->searched < search->found) {
        uint32_t holder = search->paths->order[search->searched++];
        struct heap_references held = heap_object_references(graph, holder);
        for (size_t i = 0; i < held.count; i++)
            find(search, held.objects[i], holder);
    }
}

struct error *shortest_paths_init(struct shortest_paths *paths, const struct root_set *roots)
{
    struct search search = {.paths = paths};
    uint32_t count = heap_object_count(roots->graph);

    *paths = (struct shortest_paths){.roots = roots};
    TRY_ALLOC(paths->order = large_array(count, sizeof(*paths->order)));
    TRY_ALLOC(paths->holders = large_array(count, sizeof(*paths->holders)));
    memset(paths->holders, 0xff, count * sizeof(*paths->holders));
    for (uint32_t index = 0; index < roots->groups.count; index++) {
        const struct root_group *group = &roots->groups.items[index];
        if (index > 0 && !root_groups_are_peers(group - 1, group))
            exhaust(&search);
        for (size_t i = group->first; i < group->end; i++)
            find(&search, roots->objects.items[i], count + index);
    }
    exhaust(&search);
    return NULL;
}

void shortest_paths_deinit(struct shortest_paths *paths)
{
    free(paths->order);
    free(paths->holders);
}
