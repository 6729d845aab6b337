#include "analysis/event_counts.h"

static const struct column columns[] = {
    {"provider", COLUMN_TEXT},
    {"event", COLUMN_TEXT},
    {"id", COLUMN_ID},
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
};

static const struct table_spec spec = {"stats", "kinds of event", TABLE_COLUMNS(columns)};

void event_counts_deinit(struct event_counts *counts)
{
    vec_deinit(&counts->kinds);
}

static int by_name(const void *left, const void *right)
{
    const struct event_type *a = ((const struct event_count *)left)->type;
    const struct event_type *b = ((const struct event_count *)right)->type;

    return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name) ?: COMPARE(a->id, b->id);
}

static int by_count(const void *left, const void *right)
{
    const struct event_count *a = left, *b = right;

    return COMPARE(b->count, a->count) ?: by_name(a, b);
}

static void drop_unreported(struct event_counts *counts)
{
    size_t kept = 0;

    vec_for_each (kind, &counts->kinds) {
        if (kind->type && kind->type != &events_lost)
            counts->kinds.items[kept++] = *kind;
    }
    counts->kinds.count = kept;
}

/* One event may have several types: one for each version, and for each source. */
static void fold_namesakes(struct event_counts *counts)
{
    struct event_count *kinds = counts->kinds.items;
    size_t kept = 0;

    vec_sort(&counts->kinds, by_name);
    vec_for_each (kind, &counts->kinds) {
        if (kept > 0 && by_name(&kinds[kept - 1], kind) == 0) {
            kinds[kept - 1].count += kind->count;
            kinds[kept - 1].bytes += kind->bytes;
        } else {
            kinds[kept++] = *kind;
        }
    }
    counts->kinds.count = kept;
}

struct error *event_counts_report(struct event_counts *counts, struct table *table)
{
    drop_unreported(counts);
    fold_namesakes(counts);
    vec_sort(&counts->kinds, by_count);

    TRY(table_begin(table, &spec));
    vec_for_each (kind, &counts->kinds) {
        struct value cells[] = {value_text(kind->type->provider), value_text(kind->type->name),
                                value_uint(kind->type->id), value_uint(kind->count),
                                value_uint(kind->bytes)};
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
