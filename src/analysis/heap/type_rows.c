#include "analysis/heap/type_rows.h"

#include "analysis/heap/type_totals.h"
#include "base/file.h"
#include "base/units.h"

static const struct column columns[] = {
    {"type", COLUMN_TEXT},
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"module", COLUMN_TEXT, COLUMN_SPARE},
};

static const struct column retained_columns[] = {
    {"type", COLUMN_TEXT},
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"retained_bytes", COLUMN_BYTES},
    {"module", COLUMN_TEXT, COLUMN_SPARE},
};

static const struct table_spec spec = {"types", "types", TABLE_COLUMNS(columns)};
static const struct table_spec retained_spec = {"types", "types", TABLE_COLUMNS(retained_columns)};

struct row {
    const char *name;
    struct type_total total;
    uint64_t retained_bytes; /* 0 unless asked for */
};

struct rows {
    VEC(struct row) all;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;

    return COMPARE(b->retained_bytes, a->retained_bytes)
               ?: COMPARE(b->total.bytes, a->total.bytes) ?: strcmp(a->name, b->name);
}

static struct error *write_rows(const struct rows *rows, bool has_retained, struct table *table)
{
    uint64_t count = 0;
    uint64_t bytes = 0;

    TRY(table_begin(table, has_retained ? &retained_spec : &spec));
    vec_for_each (row, &rows->all) {
        struct value module = value_text(path_base_name(row->total.module));
        struct value cells[] = {value_text(row->name), value_uint(row->total.count),
                                value_uint(row->total.bytes),
                                has_retained ? value_uint(row->retained_bytes) : module, module};
        TRY(table_row(table, cells));
        count += row->total.count;
        bytes += row->total.bytes;
    }
    TRY(table_end(table));
    return table_remark(table, "Total: %s object%s, %s", human_count(count).text, plural(count),
                        human_bytes(bytes).text);
}

struct error *heap_types_tabulate(const struct heap_graph *graph, struct types_options options,
                                  struct table *table)
{
    CLEANUP(free_pointer) struct type_total *totals = NULL;
    CLEANUP(vec_deinit) struct rows rows = {0};

    TRY(heap_type_totals(graph, &totals));
    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        struct row row = {heap_type_name(graph, type), totals[type],
                          options.retained_bytes ? options.retained_bytes[type] : 0};
        if (options.is_match ? options.is_match[type] : row.total.count > 0)
            TRY(vec_push(&rows.all, row));
    }
    vec_sort(&rows.all, compare_rows);
    if (options.root_nodes > 0)
        TRY(vec_push(&rows.all,
                     (struct row){ROOTS_ROW, {.count = options.root_nodes, .module = ""}}));
    return write_rows(&rows, options.retained_bytes != NULL, table);
}
