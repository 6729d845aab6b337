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

struct ending {
    uint64_t bytes;
    uint32_t step;
    uint32_t example; /* unlike the step's own, it is a wanted object */
};

static int compare_endings(const void *left, const void *right)
{
    const struct ending *a = left;
    const struct ending *b = right;

    return COMPARE(b->bytes, a->bytes) ?: COMPARE(a->step, b->step);
}

static struct error *add_row(const struct path_tree *tree, const struct ending *ending,
                             enum path_style style, struct table *table)
{
    CLEANUP(arena_deinit) struct arena texts = {0};
    struct value path = value_null();
    struct owner_path owner_path = {0};

    if (table_shows_next(table)) {
        TRY(path_tree_describe(tree, ending->step, &texts, &path));
        TRY(path_tree_describe_owner(tree, ending->step, style, &texts, &owner_path));
    }
    struct value cells[] = {
        value_uint(tree->steps.items[ending->step].count),
        value_uint(ending->bytes),
        value_uint(heap_object_address(tree->paths->roots->graph, ending->example)),
        value_text(path_step_name(tree, ending->step)),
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
    CLEANUP(free_pointer) struct ending *endings = NULL;

    TRY(shortest_paths_init(&paths, roots));
    TRY(path_tree_init(&tree, &paths, is_wanted));
    TRY_ALLOC(endings = large_array(tree.steps.count + 1, sizeof(*endings)));
    for (uint32_t object = heap_object_count(roots->graph); object-- > 0;) {
        uint32_t step = tree.object_steps[object];
        if (is_wanted[object])
            endings[step] = (struct ending){tree.steps.items[step].bytes, step, object};
    }
    qsort(endings, tree.steps.count, sizeof(*endings), compare_endings);

    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < tree.steps.count; i++) {
        /* An ending that no object filled in names step 0, a root, where no path ends. */
        if (tree.steps.items[endings[i].step].count > 0)
            TRY(add_row(&tree, &endings[i], style, table));
    }
    return table_end(table);
}
