#include "analysis/heap/dominators.h"
#include "analysis/heap/type_names.h"
#include "analysis/heap/type_totals.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"
#include "formats/gcdump/gcdump.h"

/* The row for the nodes in which a dump lists its roots, so that the counts add up to its total. */
#define ROOTS_ROW "[roots]"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
    const char *type;
    bool wants_retained;
};

static const struct flag flags[] = {
    {"type", 0, "GLOB", flag_string, offsetof(struct settings, type),
     "only types with such a name, such as '*Session*'"},
    {"retained", 0, NULL, flag_switch, offsetof(struct settings, wants_retained),
     "add the bytes that each type's objects keep alive, and sort by those"},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {0},
};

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

static struct error *find_retained(struct rooted_heap *heap, struct observer *observer,
                                   uint64_t **bytes)
{
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};

    TRY(rooted_heap_find_roots(heap, observer));
    TRY(dominator_tree_init(&tree, &heap->roots));
    return dominator_retained_by_type(&tree, bytes);
}

/* Both arrays are by type, and may be NULL. */
static struct error *gather(const struct heap_graph *graph, const bool *is_match,
                            const uint64_t *retained_bytes, struct rows *rows)
{
    CLEANUP(free_pointer) struct type_total *totals = NULL;

    TRY(heap_type_totals(graph, &totals));
    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        struct row row = {heap_type_name(graph, type), totals[type],
                          retained_bytes ? retained_bytes[type] : 0};
        if (is_match ? is_match[type] : row.total.count > 0)
            TRY(vec_push(&rows->all, row));
    }
    vec_sort(&rows->all, compare_rows);
    if (is_match)
        return NULL;

    struct type_total roots = {.count = gcdump_totals(graph).root_nodes, .module = ""};
    return roots.count ? vec_push(&rows->all, (struct row){ROOTS_ROW, roots}) : NULL;
}

static struct error *print_rows(const struct rows *rows, bool has_retained, struct table *table)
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

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(free_pointer) bool *is_match = NULL;
    CLEANUP(free_pointer) uint64_t *retained_bytes = NULL;
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(vec_deinit) struct rows rows = {0};

    TRY(heap_load(invocation, &settings->heap, &heap.graph));
    if (settings->type)
        TRY(heap_match_types(&heap.graph, settings->type, &is_match));
    if (settings->wants_retained)
        TRY(find_retained(&heap, invocation->observer, &retained_bytes));
    TRY(gather(&heap.graph, is_match, retained_bytes, &rows));
    TRY(printer_init(&printer, &settings->print));
    return print_rows(&rows, settings->wants_retained, printer.table);
}

const struct command heap_types_command = {
    .name = "heap types",
    .operands = "HEAP",
    .summary = "List a heap's types by the bytes that their objects take",
    .examples = "clrlens heap types app.gcdump\n"
                "clrlens heap types app.gcdump --retained\n"
                "clrlens heap types -p 1234 --type 'Shop.*'",
    .details = "HEAP is a .gcdump, a trace that holds a heap walk, or a running process.\n"
               "The row " ROOTS_ROW " counts the nodes in which a .gcdump lists its roots. They "
               "have no size, but every tool counts them among the objects.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
