#include "analysis/heap/paths_by_type.h"

#include "base/large_array.h"

enum {
    SORTED_PART = 64 /* more than this part of the heap is quicker to pick out than to sort */
};

struct error *paths_by_type_init(struct paths_by_type *paths, const struct shortest_paths *shortest)
{
    const struct heap_graph *graph = shortest->roots->graph;
    size_t count = heap_object_count(graph), types = heap_type_count(graph);

    *paths = (struct paths_by_type){.tree.paths = shortest};
    TRY_ALLOC(paths->tree.object_steps = large_array(count + 1, sizeof(uint32_t)));
    TRY_ALLOC(paths->is_wanted = large_array(count + 1, sizeof(*paths->is_wanted)));
    TRY_ALLOC(paths->ranks = large_array(count + 1, sizeof(*paths->ranks)));
    TRY_ALLOC(paths->next_alike = large_array(count + 1, sizeof(*paths->next_alike)));
    TRY_ALLOC(paths->firsts = large_array(types + 1, sizeof(*paths->firsts)));
    memset(paths->tree.object_steps, 0xff, count * sizeof(uint32_t));
    memset(paths->firsts, 0xff, types * sizeof(*paths->firsts));
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        paths->ranks[shortest->order[i]] = i;
        paths->next_alike[i] = TAKE_AND_RESET(paths->firsts[heap_object_type(graph, i)], i);
    }
    return NULL;
}

void paths_by_type_deinit(struct paths_by_type *paths)
{
    path_tree_deinit(&paths->tree);
    vec_deinit(&paths->on_paths);
    free(paths->is_wanted);
    free(paths->ranks);
    free(paths->next_alike);
    free(paths->firsts);
}

static void unmark(struct paths_by_type *paths)
{
    vec_for_each (object, &paths->on_paths) {
        paths->tree.object_steps[*object] = NO_STEP;
        paths->is_wanted[*object] = false;
    }
    paths->on_paths.count = 0;
}

static struct error *mark(struct paths_by_type *paths, uint32_t type, size_t max_objects)
{
    uint32_t *steps = paths->tree.object_steps;

    for (uint32_t object = paths->firsts[type]; object != NO_OBJECT;
         object = paths->next_alike[object]) {
        for (uint32_t at = object; at != NO_OBJECT && steps[at] == NO_STEP;
             at = shortest_path_holder(paths->tree.paths, at)) {
            if (paths->on_paths.count == max_objects) {
                unmark(paths);
                return NULL;
            }
            TRY(vec_push(&paths->on_paths, at));
            steps[at] = 0;
        }
        paths->is_wanted[object] = true;
    }
    return NULL;
}

static int compare_ranks(const void *left, const void *right, void *context)
{
    const uint32_t *ranks = context;

    return COMPARE(ranks[*(const uint32_t *)left], ranks[*(const uint32_t *)right]);
}

struct error *paths_by_type_read(struct paths_by_type *paths, uint32_t type, size_t max_objects)
{
    const struct shortest_paths *shortest = paths->tree.paths;
    size_t all = heap_object_count(shortest->roots->graph);

    unmark(paths);
    TRY(mark(paths, type, max_objects));

    uint32_t *objects = paths->on_paths.items;
    size_t count = paths->on_paths.count;
    if (count > all / SORTED_PART)
        return path_tree_read(&paths->tree, shortest->order, all, paths->is_wanted);
    if (count > 1)
        qsort_r(objects, count, sizeof(*objects), compare_ranks, paths->ranks);
    return path_tree_read(&paths->tree, objects, count, paths->is_wanted);
}
