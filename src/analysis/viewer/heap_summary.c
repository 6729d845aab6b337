#include "analysis/viewer/heap_summary.h"

#include "analysis/heap/dominators.h"
#include "analysis/heap/generations.h"
#include "analysis/heap/growth.h"
#include "analysis/heap/retention.h"
#include "analysis/heap/suspects_findings.h"
#include "analysis/heap/type_totals.h"
#include "analysis/viewer/section.h"
#include "analysis/viewer/tree_tables.h"
#include "analysis/viewer/type_paths.h"
#include "analysis/viewer/type_references.h"
#include "base/file.h"
#include "base/units.h"

enum {
    MAX_TYPES = 20000
};

static struct error *write_origins(const struct named_heap *heaps, size_t count,
                                   struct table *table)
{
    static const struct column columns[] = {
        {"file", COLUMN_TEXT}, {"process", COLUMN_TEXT},  {"pid", COLUMN_ID},
        {"date", COLUMN_TEXT}, {"objects", COLUMN_COUNT}, {"bytes", COLUMN_BYTES},
    };
    static const struct table_spec spec = {"heaps", "heaps", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < count; i++) {
        const struct heap_graph *graph = heaps[i].roots->graph;
        struct human date = human_date(graph->origin.time_utc);
        struct value cells[] = {
            value_text(heaps[i].name),
            value_text(graph->origin.process_name),
            value_if(graph->origin.pid != 0, value_uint(graph->origin.pid)),
            value_if(graph->origin.time_utc != 0, value_text(date.text)),
            value_uint(heaps[i].objects),
            value_uint(graph->bytes),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

static struct error *write_suspects(const struct suspects *suspects, struct table *table)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(section_deinit) struct section section;

    section_init(&section, "heap", table);
    TRY(suspects_add_findings(suspects, &findings));
    /* Objects move, so without a file there is nothing to run the next command on. */
    for (size_t i = 0; i < findings.all.count && !suspects->graph->origin.format; i++)
        findings.all.items[i].next = (struct next_step){0};
    TRY(findings_write(&findings, ANY_FILE, &section.rows));
    return suspects_tabulate(suspects, table);
}

/* The dominator tree is the costliest thing on the page, so one serves all, and then makes room. */
static struct error *write_holders(const struct named_heap *heap, uint64_t **retained_by_type,
                                   struct table *table)
{
    const struct root_set *roots = heap->roots;
    CLEANUP(suspects_deinit) struct suspects suspects = {0};
    CLEANUP(dominator_tree_deinit) struct dominator_tree dominators = {0};
    CLEANUP(frame_table_deinit) struct frame_table frames = {0};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};

    TRY(suspects_init_keeping(&suspects, roots, PATH_SHORT, &dominators));
    if (heap->take_samples)
        TRY(heap->take_samples(&suspects, roots, heap->contents));
    TRY(write_suspects(&suspects, table));
    if (!dominators.graph)
        TRY(dominator_tree_init(&dominators, roots));
    TRY(dominator_retained_by_type(&dominators, retained_by_type));
    TRY(retention_tree(&dominators, roots, MAX_RETENTION_PATHS, &frames, &tree));
    return call_tree_tabulate(&tree, "retention", table);
}

static int most_retained_first(const void *left, const void *right, void *context)
{
    const struct type_total *a = left, *b = right;
    const uint64_t *retained = context;

    return COMPARE(retained[b->type], retained[a->type])
               ?: COMPARE(b->count, a->count) ?: COMPARE(a->type, b->type);
}

static struct error *write_types(const struct named_heap *heap, struct observer *observer,
                                 struct table *table)
{
    static const struct column columns[] = {
        {"type", COLUMN_TEXT},   {"module", COLUMN_TEXT},          {"count", COLUMN_COUNT},
        {"bytes", COLUMN_BYTES}, {"retained_bytes", COLUMN_BYTES}, {"owner", COLUMN_TEXT},
    };
    static const struct table_spec spec = {"types", "types", TABLE_COLUMNS(columns)};
    const struct root_set *roots = heap->roots;
    CLEANUP(free_pointer) struct type_total *totals = NULL;
    CLEANUP(free_pointer) uint64_t *retained = NULL;
    size_t count = heap_type_count(roots->graph);

    TRY(write_holders(heap, &retained, table));
    TRY(heap_type_totals(roots->graph, &totals));
    qsort_r(totals, count, sizeof(*totals), most_retained_first, retained);

    TRY(table_begin(table, &spec));
    table->row_limit = MAX_TYPES;
    for (const struct type_total *total = totals; total < totals + count && total->count; total++) {
        struct value cells[] = {
            value_text(heap_type_name(roots->graph, total->type)),
            value_text(path_base_name(total->module)),
            value_uint(total->count),
            value_uint(total->bytes),
            value_uint(retained[total->type]),
            value_text(owner_name(heap_type_owner(roots->graph, total->type))),
        };
        TRY(table_row(table, cells));
    }
    count = table->row_count;
    TRY(table_end(table));
    if (count > MAX_TYPES)
        notify(observer, NOTICE_INFO, "Of %s types, the page lists the %s that retain most.",
               human_count(count).text, human_count(MAX_TYPES).text);
    count = MIN(count, MAX_TYPES);
    TRY(type_references_write(roots, totals, count, observer, table));
    return type_paths_write(roots, totals, count, table);
}

static struct error *write_growth(const struct root_set *old, const struct root_set *new,
                                  struct table *table)
{
    CLEANUP(heap_growth_deinit) struct heap_growth growth = {0};

    TRY(heap_growth_init(&growth, old, new));
    return heap_growth_tabulate(&growth, table);
}

struct error *heap_summary_write(const struct named_heap *heaps, size_t count,
                                 struct observer *observer, struct table *table)
{
    const struct root_set *roots = heaps[count - 1].roots;

    TRY(write_origins(heaps, count, table));
    TRY(heap_generations_tabulate(roots->graph, NULL, table));
    TRY(write_types(&heaps[count - 1], observer, table));
    return count > 1 ? write_growth(heaps[0].roots, roots, table) : NULL;
}
