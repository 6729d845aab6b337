#include "analysis/heap/type_totals.h"
#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "cli/heap_input.h"
#include "cli/printer.h"
#include "formats/gcdump/gcdump.h"

/* The row for the nodes in which a dump lists its roots, so that the counts add up to its total. */
#define ROOTS_ROW "[roots]"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
    const char *type;
};

static const struct flag flags[] = {
    {"type", 0, "GLOB", flag_string, offsetof(struct settings, type),
     "only types with such a name, such as '*Session*'"},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {0},
};

static const struct column columns[] = {
    {"type", COLUMN_TEXT},
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"module", COLUMN_TEXT},
};

static const struct table_spec spec = {"types", "types", TABLE_COLUMNS(columns)};

struct row {
    const char *name;
    struct type_total total;
};

struct rows {
    VEC(struct row) all;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;

    if (a->total.bytes != b->total.bytes)
        return COMPARE(b->total.bytes, a->total.bytes);
    return strcmp(a->name, b->name);
}

static struct error *gather(const struct heap_graph *graph, const char *pattern, struct rows *rows)
{
    CLEANUP(free_pointer) struct type_total *totals = NULL;
    struct suggestions suggestions = {pattern};

    TRY(heap_type_totals(graph, &totals));
    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        struct row row = {heap_type_name(graph, type), totals[type]};
        if (row.total.count == 0)
            continue;
        if (!pattern || glob_match(pattern, row.name))
            TRY(vec_push(&rows->all, row));
        else if (rows->all.count == 0)
            suggestions_offer(&suggestions, row.name);
    }
    if (pattern && rows->all.count == 0)
        return error_suggest(error_new("no type matches '%s'", pattern), &suggestions);
    vec_sort(&rows->all, compare_rows);
    if (pattern)
        return NULL;

    struct type_total roots = {.count = gcdump_totals(graph).root_nodes, .module = ""};
    return roots.count ? vec_push(&rows->all, (struct row){ROOTS_ROW, roots}) : NULL;
}

static struct error *print_rows(const struct rows *rows, struct table *table)
{
    uint64_t count = 0;
    uint64_t bytes = 0;

    TRY(table_begin(table, &spec));
    vec_for_each (row, &rows->all) {
        struct value cells[] = {value_text(row->name), value_uint(row->total.count),
                                value_uint(row->total.bytes),
                                value_text(path_base_name(row->total.module))};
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
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(vec_deinit) struct rows rows = {0};

    TRY(heap_load(invocation, &settings->heap, &graph));
    TRY(gather(&graph, settings->type, &rows));
    TRY(printer_init(&printer, &settings->print));
    return print_rows(&rows, printer.table);
}

const struct command heap_types_command = {
    .name = "heap types",
    .operands = "HEAP",
    .summary = "List a heap's types by the bytes that their objects take",
    .examples = "clrlens heap types app.gcdump\n"
                "clrlens heap types -p 1234 --type 'Shop.*'",
    .details = "HEAP is a .gcdump, a trace that holds a heap walk, or a running process.\n"
               "The row " ROOTS_ROW " counts the nodes in which a .gcdump lists its roots. They "
               "have no size, but every tool counts them among the objects.",
    .max_operands = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
