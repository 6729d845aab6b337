#include "analysis/summary.h"

#include <assert.h>

#include "analysis/filter/projection.h"
#include "base/wording.h"
#include "model/value_key.h"

/* It is aligned as an arena's memory is. */
typedef __int128 exact_sum __attribute__((aligned(8)));

struct total {
    exact_sum whole; /* of the integers */
    double fraction; /* of the other numbers */
    bool has_numbers;
};

struct group {
    int64_t period; /* its start */
    uint64_t count;
    double rank; /* the first sum, or else the count */
    size_t key_count;
    struct value *keys;
    struct total *totals;
};

/* What the values of a summed name have been. */
struct summand {
    bool has_numbers;
    bool has_reals;
    bool has_others;
};

struct summary {
    struct projection projection; /* the keys, and then the summands */
    size_t key_count;
    VEC(struct summand) summands;
    int64_t interval;
    struct interner group_keys;
    VEC(struct group) groups; /* by the key's id */
    struct buffer key;
    struct arena arena;
};

struct error *summary_create(const struct catalog *catalog, int64_t interval,
                             struct summary **summary)
{
    TRY_ALLOC(*summary = malloc(sizeof(**summary)));
    **summary = (struct summary){.projection.catalog = catalog, .interval = interval};
    return NULL;
}

void summary_destroy(struct summary *summary)
{
    if (!summary)
        return;
    projection_deinit(&summary->projection);
    vec_deinit(&summary->summands);
    interner_deinit(&summary->group_keys);
    vec_deinit(&summary->groups);
    buffer_deinit(&summary->key);
    arena_deinit(&summary->arena);
    free(summary);
}

static const char *name_at(const struct summary *summary, size_t index)
{
    return summary->projection.names.items[index].comparison.name.text;
}

struct error *summary_group_by(struct summary *summary, const char *names)
{
    assert(summary->summands.count == 0);
    TRY(projection_add(&summary->projection, names));
    summary->key_count = summary->projection.names.count;
    return NULL;
}

struct error *summary_sum(struct summary *summary, const char *names)
{
    TRY(projection_add(&summary->projection, names));
    return vec_extend_to(&summary->summands, summary->projection.names.count - summary->key_count);
}

static int64_t period_of(int64_t time, int64_t interval)
{
    return interval ? time - time % interval - (time % interval < 0 ? interval : 0) : 0;
}

static struct error *add_group(struct summary *summary, int64_t period)
{
    struct group group = {.period = period, .key_count = summary->key_count};
    struct arena *arena = &summary->arena;

    TRY_ALLOC(group.keys = arena_array(arena, group.key_count, sizeof(*group.keys)));
    TRY_ALLOC(group.totals = arena_array(arena, summary->summands.count, sizeof(*group.totals)));
    for (size_t i = 0; i < group.key_count; i++) {
        group.keys[i] = summary->projection.names.items[i].value;
        TRY(value_keep(arena, &group.keys[i]));
    }
    return vec_push(&summary->groups, group);
}

static void add_to_total(struct total *total, struct summand *summand, const struct value *value)
{
    if (value->kind == VALUE_LIST) {
        for (size_t i = 0; i < value->count; i++)
            add_to_total(total, summand, &value->items[i]);
    } else if (value_is_number(value)) {
        if (value->kind == VALUE_REAL)
            total->fraction += value->real;
        else
            total->whole += value->kind == VALUE_INT ? (exact_sum)value->sint : value->uint;
        total->has_numbers = summand->has_numbers = true;
        summand->has_reals |= value->kind == VALUE_REAL;
    } else {
        summand->has_others |= value->kind != VALUE_NULL;
    }
}

struct error *summary_add(struct summary *summary, const struct event *event)
{
    const struct projected *names = summary->projection.names.items;
    int64_t period = period_of(event->time, summary->interval);
    bool is_relevant = false;
    uint32_t id;

    if (!event_is_loss(event))
        TRY(project(&summary->projection, event, &is_relevant));
    if (!is_relevant)
        return NULL;
    buffer_clear(&summary->key);
    buffer_u64(&summary->key, (uint64_t)period);
    for (size_t i = 0; i < summary->key_count; i++)
        value_append_key(&summary->key, &names[i].value);
    TRY(buffer_check(&summary->key));
    TRY(intern(&summary->group_keys, summary->key.data, summary->key.size, &id));
    if (id == summary->groups.count)
        TRY(add_group(summary, period));

    struct group *group = &summary->groups.items[id];
    group->count++;
    for (size_t i = 0; i < summary->summands.count; i++)
        add_to_total(&group->totals[i], &summary->summands.items[i],
                     &names[summary->key_count + i].value);
    return NULL;
}

static struct value total_value(const struct total *total, const struct summand *summand)
{
    if (!total->has_numbers)
        return value_null();
    if (summand->has_reals || total->whole < INT64_MIN || total->whole > UINT64_MAX)
        return value_real((double)total->whole + total->fraction);
    return total->whole < 0 ? value_int((int64_t)total->whole) : value_uint((uint64_t)total->whole);
}

static int by_period_and_rank(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = COMPARE(a->period, b->period) ?: COMPARE(b->rank, a->rank);

    for (size_t i = 0; i < a->key_count && !order; i++)
        order = value_compare(&a->keys[i], &b->keys[i]);
    return order;
}

static void sort_groups(struct summary *summary)
{
    vec_for_each (group, &summary->groups) {
        struct value size = summary->summands.count > 0
                                ? total_value(group->totals, summary->summands.items)
                                : value_uint(group->count);
        group->rank = value_as_real(&size);
    }
    vec_sort(&summary->groups, by_period_and_rank);
}

typedef VEC(struct column) column_list;

static struct error *add_column(column_list *columns, struct column column)
{
    TRY_ALLOC(column.name);
    vec_for_each (other, columns) {
        if (strcmp(other->name, column.name) == 0)
            return error_hint(
                error_usage("there would be two columns '%s'", column.name),
                "Name each field once. Write fields.count for a field that is called count.");
    }
    return vec_push(columns, column);
}

static struct error *list_columns(struct summary *summary, column_list *columns)
{
    if (summary->interval)
        TRY(add_column(columns, (struct column){"time_ms", COLUMN_TIME}));
    for (size_t i = 0; i < summary->key_count; i++)
        TRY(add_column(columns, (struct column){name_at(summary, i), COLUMN_TEXT}));
    TRY(add_column(columns, (struct column){"count", COLUMN_COUNT, COLUMN_SUMMED}));
    for (size_t i = 0; i < summary->summands.count; i++) {
        const struct summand *summand = &summary->summands.items[i];
        const char *name = name_at(summary, summary->key_count + i);
        if (summand->has_others && !summand->has_numbers)
            return error_hint(error_usage("%s is not a number, and has no sum", name),
                              reword("To count its values, group by %s."), name);
        TRY(add_column(columns, (struct column){arena_printf(&summary->arena, "sum_%s", name),
                                                summand->has_reals ? COLUMN_ID : COLUMN_COUNT,
                                                COLUMN_SUMMED}));
    }
    return NULL;
}

static struct error *write_rows(const struct summary *summary, struct table *table)
{
    CLEANUP(vec_deinit) VEC(struct value) cells = {0};

    vec_for_each (group, &summary->groups) {
        cells.count = 0;
        if (summary->interval)
            TRY(vec_push(&cells, value_milliseconds(group->period)));
        TRY(vec_append(&cells, group->keys, group->key_count));
        TRY(vec_push(&cells, value_uint(group->count)));
        for (size_t i = 0; i < summary->summands.count; i++)
            TRY(vec_push(&cells, total_value(&group->totals[i], &summary->summands.items[i])));
        TRY(table_row(table, cells.items));
    }
    return NULL;
}

struct error *summary_report(struct summary *summary, struct observer *observer,
                             struct table *table)
{
    CLEANUP(vec_deinit) column_list columns = {0};

    TRY(projection_review(&summary->projection, observer));
    TRY(list_columns(summary, &columns));
    sort_groups(summary);

    struct table_spec spec = {"stats", "groups", columns.items, columns.count,
                              summary->interval ? TABLE_LOG : TABLE_RANKED};
    TRY(table_begin(table, &spec));
    TRY(write_rows(summary, table));
    return table_end(table);
}
