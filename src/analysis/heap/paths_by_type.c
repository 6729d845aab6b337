#include "analysis/heap/paths_by_type.h"

#include "base/large_array.h"

enum {
    SORTED_PART = 4096 /* more than this part of the heap is put in order quicker by a bitmap */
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
    TRY_ALLOC(paths->rank_bits = large_array(count / 64 + 1, sizeof(*paths->rank_bits)));
    TRY_ALLOC(paths->firsts = large_array(types + 1, sizeof(*paths->firsts)));
    memset(paths->tree.object_steps, 0xff, count * sizeof(uint32_t));
    memset(paths->firsts, 0xff, types * sizeof(*paths->firsts));
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        paths->ranks[shortest->order[i]] = i;
        paths->next_alike[i] = TAKE_AND_RESET(paths->firsts[heap_object_type(graph, i)], i);
    }
    return path_tree_learn_fields(&paths->tree);
}

void paths_by_type_deinit(struct paths_by_type *paths)
{
    path_tree_deinit(&paths->tree);
    vec_deinit(&paths->on_paths);
    free(paths->is_wanted);
    free(paths->ranks);
    free(paths->next_alike);
    free(paths->rank_bits);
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

static void put_in_order(struct paths_by_type *paths)
{
    const struct shortest_paths *shortest = paths->tree.paths;
    uint32_t *objects = paths->on_paths.items;
    size_t count = paths->on_paths.count;

    if (count <= heap_object_count(shortest->roots->graph) / SORTED_PART) {
        if (count > 1)
            qsort_r(objects, count, sizeof(*objects), compare_ranks, paths->ranks);
        return;
    }
    for (size_t i = 0; i < count; i++)
        paths->rank_bits[paths->ranks[objects[i]] / 64] |= UINT64_C(1)
                                                           << paths->ranks[objects[i]] % 64;
    for (size_t word = 0, found = 0; found < count; word++) {
        for (uint64_t bits = TAKE_AND_RESET(paths->rank_bits[word], 0); bits; bits &= bits - 1)
            objects[found++] = shortest->order[word * 64 + (size_t)__builtin_ctzll(bits)];
    }
}

struct error *paths_by_type_read(struct paths_by_type *paths, uint32_t type, size_t max_objects)
{
    unmark(paths);
    TRY(mark(paths, type, max_objects));
    put_in_order(paths);
    return path_tree_read(&paths->tree, paths->on_paths.items, paths->on_paths.count,
                          paths->is_wanted);
}
