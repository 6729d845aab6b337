#include "analysis/heap/paths.h"

#include "analysis/heap/path_tree.h"
#include "base/large_array.h"

static const struct column columns[] = {
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"example", COLUMN_ADDRESS},
    {"type", COLUMN_TEXT},
    {"path", COLUMN_PATH, COLUMN_HIDDEN},
    {"owner_path", COLUMN_PATH},
};

static const struct table_spec spec = {"paths", "paths", TABLE_COLUMNS(columns)};

static struct error *add_row(const struct path_tree *tree, uint32_t step, uint32_t example,
                             enum path_style style, struct table *table)
{
    CLEANUP(arena_deinit) struct arena texts = {0};
    struct value path = value_null();
    struct owner_path owner_path = {0};

    if (table_shows_next(table)) {
        TRY(path_tree_describe(tree, step, &texts, &path));
        TRY(path_tree_describe_owner(tree, step, style, &texts, &owner_path));
    }
    struct value cells[] = {
        value_uint(tree->steps.items[step].count),
        value_uint(tree->steps.items[step].bytes),
        value_uint(heap_object_address(tree->paths->roots->graph, example)),
        value_text(path_step_name(tree, step)),
        path,
        owner_path.steps,
    };
    return table_row(table, cells);
}

struct error *heap_paths_tabulate(const struct root_set *roots, const bool *is_wanted,
                                  enum path_style style, struct table *table)
{
    CLEANUP(shortest_paths_deinit) struct shortest_paths paths = {0};
    CLEANUP(path_tree_deinit) struct path_tree tree = {0};
    CLEANUP(vec_deinit) path_endings endings = {0};
    CLEANUP(free_pointer) uint32_t *examples = NULL; /* unlike the steps' own, they are wanted */

    TRY(shortest_paths_init(&paths, roots));
    TRY(path_tree_init(&tree, &paths, is_wanted));
    TRY(path_tree_endings(&tree, &endings));
    TRY_ALLOC(examples = large_array(tree.steps.count + 1, sizeof(*examples)));
    for (uint32_t object = heap_object_count(roots->graph); object-- > 0;) {
        if (is_wanted[object])
            examples[tree.object_steps[object]] = object;
    }

    TRY(table_begin(table, &spec));
    vec_for_each (step, &endings)
        TRY(add_row(&tree, *step, examples[*step], style, table));
    return table_end(table);
}
