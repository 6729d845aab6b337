#include "analysis/viewer/type_paths.h"

#include "analysis/heap/paths_by_type.h"

enum {
    PATHS_OF_A_TYPE = 10,
    MAX_STEPS = 200000,

    /* An object is read once for each type below it, which in a long list could be thousands. */
    READINGS_OF_AN_OBJECT = 8,
    READINGS_FOR_ANY_HEAP = 20000000,
    READINGS_FOR_ANY_TYPE = 1000,
};

#define NONE UINT32_MAX

/* Paths share their beginnings, and steps their texts. */
struct step {
    uint32_t parent;
    uint32_t text;
    uint32_t type; /* a text too */
};

struct type_paths {
    struct shortest_paths shortest;
    struct paths_by_type by_type;
    path_endings endings;
    struct interner texts;
    struct interner steps;
};

static void type_paths_deinit(struct type_paths *paths)
{
    shortest_paths_deinit(&paths->shortest);
    paths_by_type_deinit(&paths->by_type);
    vec_deinit(&paths->endings);
    interner_deinit(&paths->texts);
    interner_deinit(&paths->steps);
}

static struct error *keep_path(struct type_paths *paths, uint32_t ending, enum path_style style,
                               uint32_t *last)
{
    CLEANUP(arena_deinit) struct arena texts = {0};
    struct owner_path path;

    TRY(path_tree_describe_owner(&paths->by_type.tree, ending, style, &texts, &path));
    *last = NONE;
    for (size_t i = 0; i < path.steps.count; i++) {
        const struct value *item = &path.steps.items[i];
        struct step step = {*last, .type = NONE};
        TRY(intern_string(&paths->texts, item->text, &step.text));
        if (item->name)
            TRY(intern_string(&paths->texts, item->name, &step.type));
        TRY(intern(&paths->steps, &step, sizeof(step), last));
    }
    return NULL;
}

static struct error *add_rows(struct type_paths *paths, size_t place, struct table *table)
{
    TRY(path_tree_endings(&paths->by_type.tree, &paths->endings));
    paths->endings.count = MIN(paths->endings.count, PATHS_OF_A_TYPE);
    vec_for_each (ending, &paths->endings) {
        const struct path_step *step = &paths->by_type.tree.steps.items[*ending];
        uint32_t brief, full;
        TRY(keep_path(paths, *ending, PATH_SHORT, &brief));
        TRY(keep_path(paths, *ending, PATH_FULL, &full));
        TRY(table_row(table, (struct value[]){value_uint(place), value_uint(step->count),
                                              value_uint(step->bytes), value_uint(brief),
                                              value_uint(full)}));
    }
    return NULL;
}

static struct value optional(uint32_t number)
{
    return value_if(number != NONE, value_uint(number));
}

static struct error *write_steps(const struct type_paths *paths, struct table *table)
{
    static const struct column step_columns[] = {
        {"parent", COLUMN_ID}, {"text", COLUMN_ID}, {"type", COLUMN_ID}};
    static const struct column text_columns[] = {{"text"}};
    static const struct table_spec steps = {"steps", "steps", TABLE_COLUMNS(step_columns)};
    static const struct table_spec texts = {"step_texts", "texts", TABLE_COLUMNS(text_columns)};

    TRY(table_begin(table, &steps));
    for (uint32_t id = 0; id < interner_count(&paths->steps); id++) {
        const struct step *step = interner_get(&paths->steps, id);
        TRY(table_row(table, (struct value[]){optional(step->parent), value_uint(step->text),
                                              optional(step->type)}));
    }
    TRY(table_end(table));
    TRY(table_begin(table, &texts));
    for (uint32_t id = 0; id < interner_count(&paths->texts); id++)
        TRY(table_row(table, (struct value[]){value_text(interner_get(&paths->texts, id))}));
    return table_end(table);
}

struct error *type_paths_write(const struct root_set *roots, const struct type_total *types,
                               size_t count, struct table *table)
{
    static const struct column columns[] = {
        {"type", COLUMN_ID}, {"count", COLUMN_COUNT},  {"bytes", COLUMN_BYTES},
        {"step", COLUMN_ID}, {"full_step", COLUMN_ID},
    };
    static const struct table_spec spec = {"paths", "paths", TABLE_COLUMNS(columns)};
    CLEANUP(type_paths_deinit) struct type_paths paths = {0};
    size_t budget =
        MAX((size_t)heap_object_count(roots->graph) * READINGS_OF_AN_OBJECT, READINGS_FOR_ANY_HEAP);

    TRY(shortest_paths_init(&paths.shortest, roots));
    TRY(paths_by_type_init(&paths.by_type, &paths.shortest));
    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < count && interner_count(&paths.steps) < MAX_STEPS; i++) {
        TRY(paths_by_type_read(&paths.by_type, types[i].type, MAX(budget, READINGS_FOR_ANY_TYPE)));
        budget = excess(budget, paths.by_type.on_paths.count ?: budget);
        TRY(add_rows(&paths, i, table));
    }
    TRY(table_end(table));
    return write_steps(&paths, table);
}
