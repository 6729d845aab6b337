#include "analysis/viewer/type_paths.h"

#include "analysis/heap/path_tree.h"
#include "analysis/viewer/tree_tables.h"

enum {
    PATHS_OF_A_TYPE = 10,
    MAX_STEPS = 100000
};

struct ending {
    uint32_t type; /* its place in the caller's list */
    uint32_t step;
    uint64_t bytes;
};

struct type_paths {
    struct shortest_paths shortest;
    struct path_tree tree;
    VEC(struct ending) endings;
    struct frame_table texts;
    struct call_tree steps;
};

static void type_paths_deinit(struct type_paths *paths)
{
    shortest_paths_deinit(&paths->shortest);
    path_tree_deinit(&paths->tree);
    vec_deinit(&paths->endings);
    call_tree_deinit(&paths->steps);
    frame_table_deinit(&paths->texts);
}

static int compare_endings(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;

    return COMPARE(a->type, b->type) ?: COMPARE(b->bytes, a->bytes) ?: COMPARE(a->step, b->step);
}

static struct error *find_endings(struct type_paths *paths, const struct type_total *types,
                                  size_t count)
{
    CLEANUP(map_deinit) struct map places = {0};

    for (size_t i = 0; i < count; i++)
        TRY(map_put(&places, types[i].type, i));
    for (uint32_t index = 0; index < paths->tree.steps.count; index++) {
        const struct path_step *step = &paths->tree.steps.items[index];
        const uint64_t *place = step->count > 0 ? map_find(&places, step->type) : NULL;
        if (place)
            TRY(vec_push(&paths->endings, (struct ending){(uint32_t)*place, index, step->bytes}));
    }
    vec_sort(&paths->endings, compare_endings);
    return NULL;
}

static struct error *add_row(struct type_paths *paths, const struct ending *ending,
                             struct table *table)
{
    CLEANUP(arena_deinit) struct arena texts = {0};
    uint32_t node = CALL_TREE_ROOT;
    struct owner_path path;

    TRY(path_tree_describe_owner(&paths->tree, ending->step, PATH_SHORT, &texts, &path));
    for (size_t i = 0; i < path.steps.count; i++)
        TRY(call_tree_descend_label(&paths->steps, &node, path.steps.items[i].text));

    struct value cells[] = {
        value_uint(ending->type),
        value_uint(paths->tree.steps.items[ending->step].count),
        value_uint(ending->bytes),
        value_uint(node),
    };
    return table_row(table, cells);
}

struct error *type_paths_write(const struct root_set *roots, const struct type_total *types,
                               size_t count, struct table *table)
{
    static const struct column columns[] = {
        {"type", COLUMN_ID},
        {"count", COLUMN_COUNT},
        {"bytes", COLUMN_BYTES},
        {"step", COLUMN_ID},
    };
    static const struct table_spec spec = {"paths", "paths", TABLE_COLUMNS(columns)};
    CLEANUP(type_paths_deinit) struct type_paths paths = {0};

    TRY(shortest_paths_init(&paths.shortest, roots));
    TRY(path_tree_init(&paths.tree, &paths.shortest, NULL));
    TRY(find_endings(&paths, types, count));
    TRY(call_tree_init(&paths.steps, &paths.texts, WEIGHT_COUNT));

    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < paths.endings.count && paths.steps.nodes.count < MAX_STEPS; i++) {
        const struct ending *ending = &paths.endings.items[i];
        if (i < PATHS_OF_A_TYPE || ending[-PATHS_OF_A_TYPE].type != ending->type)
            TRY(add_row(&paths, ending, table));
    }
    TRY(table_end(table));
    return call_tree_tabulate(&paths.steps, "steps", table);
}
