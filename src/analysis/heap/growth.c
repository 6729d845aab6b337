/* Addresses change between dumps, so types are matched by name and paths by shape. */
#include "analysis/heap/growth.h"

#include "analysis/heap/path_tree.h"
#include "analysis/heap/type_totals.h"
#include "base/buffer.h"
#include "base/large_array.h"

/* A type gets no path if it grew by less than this part of what the first did. */
enum {
    NOISE_DIVISOR = 100
};

/* Whether the heap has types of the user's, and the other heap none of those. */
static bool shares_no_own_type(const struct heap_graph *graph, const struct heap_graph *other)
{
    bool has_any = false;
    uint32_t same;

    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        if (heap_type_owner(graph, type) != OWNER_USER)
            continue;
        if (heap_find_type(other, heap_type_name(graph, type), &same))
            return false;
        has_any = true;
    }
    return has_any;
}

static uint32_t count_shared_types(const struct heap_graph *a, const struct heap_graph *b)
{
    uint32_t count = 0, same;

    for (uint32_t type = 0; type < heap_type_count(a); type++)
        count += heap_find_type(b, heap_type_name(a, type), &same);
    return count;
}

/* Names of processes do not tell: many are "dotnet", and each tool spells them in its own way. */
static bool are_of_two_programs(const struct heap_graph *a, const struct heap_graph *b)
{
    return (shares_no_own_type(a, b) && shares_no_own_type(b, a)) ||
           count_shared_types(a, b) < MIN(heap_type_count(a), heap_type_count(b)) / 2;
}

void heap_warn_if_unrelated(const struct heap_graph *old, const struct heap_graph *new,
                            struct observer *observer)
{
    const struct heap_origin *first = &old->origin, *second = &new->origin;

    if (are_of_two_programs(old, new))
        notify(observer, NOTICE_WARNING,
               "the heaps seem to be of different programs, so their difference is not growth");
    else if (second->time_utc > 0 && second->time_utc < first->time_utc)
        notify(observer, NOTICE_WARNING,
               "the second heap is the earlier one, so what grew is shown as shrinking");
    else if (first->pid != 0 && second->pid != 0 && first->pid != second->pid)
        notify(observer, NOTICE_INFO, "The heaps are of two processes, %u and %u.", first->pid,
               second->pid);
}

static int compare_growth(const void *left, const void *right)
{
    const struct type_growth *a = left;
    const struct type_growth *b = right;

    return COMPARE(b->bytes_delta, a->bytes_delta)
               ?: COMPARE(b->count_delta, a->count_delta) ?: strcmp(a->type, b->type);
}

static struct error *add_change(struct heap_growth *growth, const char *type,
                                const struct type_total *old, const struct type_total *new)
{
    struct type_growth row = {
        .type = type,
        .count = new->count,
        .bytes = new->bytes,
        .count_delta = (int64_t)(new->count - old->count),
        .bytes_delta = (int64_t)(new->bytes - old->bytes),
    };

    return row.count_delta != 0 || row.bytes_delta != 0 ? vec_push(&growth->types, row) : NULL;
}

static struct error *compare_types(struct heap_growth *growth, const struct heap_graph *old,
                                   const struct heap_graph *new)
{
    CLEANUP(free_pointer) struct type_total *old_totals = NULL;
    CLEANUP(free_pointer) struct type_total *new_totals = NULL;
    const struct type_total none = {0};
    uint32_t same;

    TRY(heap_type_totals(old, &old_totals));
    TRY(heap_type_totals(new, &new_totals));
    for (uint32_t type = 0; type < heap_type_count(new); type++) {
        const char *name = heap_type_name(new, type);
        const struct type_total *before =
            heap_find_type(old, name, &same) ? &old_totals[same] : &none;
        TRY(add_change(growth, name, before, &new_totals[type]));
    }
    for (uint32_t type = 0; type < heap_type_count(old); type++) {
        if (!heap_find_type(new, heap_type_name(old, type), &same))
            TRY(add_change(growth, heap_type_name(old, type), &old_totals[type], &none));
    }
    vec_sort(&growth->types, compare_growth);
    return NULL;
}

struct amount {
    uint64_t count;
    uint64_t bytes;
    uint32_t step; /* the one with most of those bytes */
};

/* The paths to the top growers in one dump. */
struct grower_paths {
    struct shortest_paths shortest;
    struct path_tree tree;
    VEC(struct amount) amounts; /* by a number that the same path has in the other dump too */
};

static void grower_paths_deinit(struct grower_paths *paths)
{
    shortest_paths_deinit(&paths->shortest);
    path_tree_deinit(&paths->tree);
    vec_deinit(&paths->amounts);
}

static struct error *add_amount(struct grower_paths *paths, uint32_t shape, uint32_t index)
{
    const struct path_step *steps = paths->tree.steps.items;

    TRY(vec_extend_to(&paths->amounts, (size_t)shape + 1));

    struct amount *amount = &paths->amounts.items[shape];
    if (amount->count == 0 || steps[index].bytes > steps[amount->step].bytes)
        amount->step = index;
    amount->count += steps[index].count;
    amount->bytes += steps[index].bytes;
    return NULL;
}

/* Fields tell paths apart only if both dumps know them, and only those of a program's objects. */
static struct error *sum_by_shape(struct grower_paths *paths, bool uses_fields,
                                  struct interner *shapes)
{
    const struct path_tree *tree = &paths->tree;
    CLEANUP(buffer_deinit) struct buffer key = {0};
    CLEANUP(free_pointer) uint32_t *numbers = NULL;

    TRY_ALLOC(numbers = large_array(tree->steps.count + 1, sizeof(*numbers)));
    for (uint32_t index = 0; index < tree->steps.count; index++) {
        const struct path_step *step = &tree->steps.items[index];
        buffer_clear(&key);
        buffer_u32(&key, step->parent == NO_STEP ? NO_STEP : numbers[step->parent]);
        buffer_puts(&key, path_step_name(tree, index));
        if (uses_fields && step->parent != NO_STEP &&
            path_step_traits(tree, step->parent)->role == ROLE_DATA)
            buffer_printf(&key, " %s", heap_field_name(tree->paths->roots->graph, step->field));
        TRY(buffer_check(&key));
        TRY(intern(shapes, key.data, key.size, &numbers[index]));
        TRY(add_amount(paths, numbers[index], index));
    }
    return NULL;
}

static struct error *grower_paths_init(struct grower_paths *paths, const struct root_set *roots,
                                       const struct type_growth *growers, size_t grower_count)
{
    const struct heap_graph *graph = roots->graph;
    CLEANUP(free_pointer) bool *is_grower = NULL;
    CLEANUP(free_pointer) bool *is_wanted = NULL;
    uint32_t type;

    TRY_ALLOC(is_grower = calloc((size_t)heap_type_count(graph) + 1, sizeof(*is_grower)));
    TRY_ALLOC(is_wanted = large_array((size_t)heap_object_count(graph) + 1, sizeof(*is_wanted)));
    for (size_t i = 0; i < grower_count; i++) {
        if (heap_find_type(graph, growers[i].type, &type))
            is_grower[type] = true;
    }
    for (uint32_t object = 0; object < heap_object_count(graph); object++)
        is_wanted[object] = is_grower[heap_object_type(graph, object)];
    TRY(shortest_paths_init(&paths->shortest, roots));
    return path_tree_init(&paths->tree, &paths->shortest, is_wanted);
}

static struct error *find_path(struct heap_growth *growth, struct type_growth *grower,
                               const struct grower_paths *old, const struct grower_paths *new)
{
    uint32_t best = NO_STEP;

    for (size_t shape = 0; shape < new->amounts.count; shape++) {
        const struct amount *now = &new->amounts.items[shape];
        if (now->count == 0 || path_step_name(&new->tree, now->step) != grower->type)
            continue;
        struct amount before =
            shape < old->amounts.count ? old->amounts.items[shape] : (struct amount){0};
        int64_t bytes_delta = (int64_t)(now->bytes - before.bytes);
        if (bytes_delta > grower->path_bytes_delta) {
            grower->path_bytes_delta = bytes_delta;
            grower->path_count_delta = (int64_t)(now->count - before.count);
            best = now->step;
        }
    }
    if (best == NO_STEP)
        return NULL;
    TRY(path_tree_describe(&new->tree, best, &growth->texts, &grower->path));
    return path_tree_describe_owner(&new->tree, best, PATH_SHORT, &growth->texts,
                                    &grower->owner_path);
}

static size_t count_growers(const struct heap_growth *growth)
{
    const struct type_growth *rows = growth->types.items;
    size_t count = 0;

    while (count < MIN(growth->types.count, GROWERS_WITH_PATHS) &&
           rows[count].bytes_delta > MAX(rows[0].bytes_delta / NOISE_DIVISOR, 0))
        count++;
    return count;
}

struct error *heap_growth_init(struct heap_growth *growth, const struct root_set *old,
                               const struct root_set *new)
{
    CLEANUP(grower_paths_deinit) struct grower_paths old_paths = {0};
    CLEANUP(grower_paths_deinit) struct grower_paths new_paths = {0};
    CLEANUP(interner_deinit) struct interner shapes = {0};
    bool uses_fields = heap_has_fields(old->graph) && heap_has_fields(new->graph);

    *growth = (struct heap_growth){0};
    TRY(compare_types(growth, old->graph, new->graph));

    size_t growers = count_growers(growth);
    if (growers == 0)
        return NULL;
    TRY(grower_paths_init(&old_paths, old, growth->types.items, growers));
    TRY(grower_paths_init(&new_paths, new, growth->types.items, growers));
    TRY(sum_by_shape(&old_paths, uses_fields, &shapes));
    TRY(sum_by_shape(&new_paths, uses_fields, &shapes));
    for (size_t i = 0; i < growers; i++)
        TRY(find_path(growth, &growth->types.items[i], &old_paths, &new_paths));
    return NULL;
}

void heap_growth_deinit(struct heap_growth *growth)
{
    vec_deinit(&growth->types);
    arena_deinit(&growth->texts);
}

static const struct column columns[] = {
    {"count_delta", COLUMN_COUNT_DELTA, COLUMN_SUMMED},
    {"bytes_delta", COLUMN_BYTES_DELTA, COLUMN_SUMMED},
    {"count", COLUMN_COUNT},
    {"bytes", COLUMN_BYTES},
    {"type", COLUMN_TEXT},
    {"path", COLUMN_PATH, COLUMN_HIDDEN},
    {"path_count_delta", COLUMN_COUNT_DELTA, COLUMN_HIDDEN},
    {"path_bytes_delta", COLUMN_BYTES_DELTA, COLUMN_HIDDEN},
    {"owner_path", COLUMN_PATH, COLUMN_HIDDEN},
};

static const struct table_spec spec = {"growth", "changed types", TABLE_COLUMNS(columns)};

struct error *heap_growth_tabulate(const struct heap_growth *growth, struct table *table)
{
    TRY(table_begin(table, &spec));
    vec_for_each (row, &growth->types) {
        bool has_path = row->path.kind == VALUE_LIST;
        struct value cells[] = {
            value_int(row->count_delta),
            value_int(row->bytes_delta),
            value_uint(row->count),
            value_uint(row->bytes),
            value_text(row->type),
            has_path ? row->path : value_list(NULL, 0),
            has_path ? value_int(row->path_count_delta) : value_null(),
            has_path ? value_int(row->path_bytes_delta) : value_null(),
            has_path ? row->owner_path.steps : value_list(NULL, 0),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
