#include "jobs/sql.h"

#include "analysis/event_rows.h"
#include "analysis/heap/graph_rows.h"
#include "analysis/reports/report.h"
#include "clr/providers.h"
#include "jobs/heap_input.h"

/* The tables of a trace, under way. */
struct trace_tables {
    struct database *database;
    struct trace_input input;
    struct stack_index stacks;
    struct event_rows events;
    VEC(struct report *) reports;
    bool has_heap_walk;
};

static void trace_tables_deinit(struct trace_tables *tables)
{
    vec_for_each (report, &tables->reports)
        report_destroy(*report);
    vec_deinit(&tables->reports);
    event_rows_deinit(&tables->events);
    stack_index_deinit(&tables->stacks);
    trace_input_deinit(&tables->input);
}

static struct error *add_report(struct trace_tables *tables, const struct report_kind *kind)
{
    TRY(vec_push(&tables->reports, NULL));
    return report_create(kind, &tables->input.trace, NULL, vec_last(&tables->reports));
}

static struct error *begin_events(struct trace_tables *tables)
{
    tables->events.table = &tables->database->table;
    tables->events.catalog = &tables->input.catalog;
    tables->events.frames = tables->stacks.frames = &tables->input.frames;
    tables->events.index = &tables->stacks;
    return event_rows_begin(&tables->events);
}

static struct error *write_the_rest(struct trace_tables *tables)
{
    struct table *table = &tables->database->table;

    TRY(table_end(table));
    TRY(stack_index_write(&tables->stacks, table));
    vec_for_each (report, &tables->reports)
        TRY(report_write(*report, table));
    return NULL;
}

struct error *sql_declare_tables(struct database *database)
{
    static const struct source_info no_source;
    const struct trace_settings no_filters = {0}; /* too large to keep in the binary */
    CLEANUP(trace_tables_deinit) struct trace_tables tables = {database};

    TRY(trace_input_init(&tables.input, &no_filters, TRACE_STACKS, NULL));
    tables.input.trace.info = &no_source;
    for (size_t i = 0; report_kinds[i]; i++)
        TRY(add_report(&tables, report_kinds[i]));
    TRY(begin_events(&tables));
    TRY(write_the_rest(&tables));
    for (size_t i = 0; i < HEAP_TABLE_COUNT; i++) {
        TRY(table_begin(&database->table, &heap_tables[i].spec));
        TRY(table_end(&database->table));
    }
    return NULL;
}

static struct error *on_event(void *context, const struct event *event, const struct value *fields)
{
    struct trace_tables *tables = context;

    (void)fields;
    return event_rows_add(&tables->events, event);
}

static struct error *on_stack(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    return stack_index_number(context, event, &(struct value){0});
}

static struct error *on_heap_walk(void *context, const struct event *event,
                                  const struct value *fields)
{
    (void)event;
    (void)fields;
    *(bool *)context = true;
    return NULL;
}

static bool uses_reports(const struct database *database)
{
    for (size_t i = 0; report_kinds[i]; i++) {
        if (database_uses(database, report_kinds[i]->name, NULL))
            return true;
    }
    return false;
}

static bool uses_heaps(const struct database *database)
{
    for (size_t i = 0; i < HEAP_TABLE_COUNT; i++) {
        if (database_uses(database, heap_tables[i].spec.name, NULL))
            return true;
    }
    return false;
}

static struct error *subscribe(struct trace_tables *tables, const struct trace_settings *filters,
                               struct observer *observer)
{
    static const struct subscription events[] = {{"*", "*", on_event}, {0}};
    static const struct subscription stacks[] = {{"*", "*", on_stack}, {0}};
    static const struct subscription walks[] = {{CLR_RUNTIME, "GCBulkNode", on_heap_walk}, {0}};
    const struct database *database = tables->database;
    struct trace_input *input = &tables->input;
    bool names_stacks = database_uses(database, "events", "stack");
    bool numbers_stacks =
        database_uses(database, "events", "stack_id") || database_uses(database, "frames", NULL);
    enum trace_need need = names_stacks || numbers_stacks ? TRACE_NAMES_FIRST
                           : uses_reports(database)       ? TRACE_STACKS
                                                          : TRACE_ORDERED;

    TRY(trace_input_init(input, filters, need, observer));
    tables->events.symbolizer = names_stacks ? input->symbolizer : NULL;
    tables->stacks.symbolizer = numbers_stacks ? input->symbolizer : NULL;
    for (size_t i = 0; report_kinds[i]; i++) {
        if (database_uses(database, report_kinds[i]->name, NULL))
            TRY(add_report(tables, report_kinds[i]));
    }
    if (database_uses(database, "events", NULL))
        TRY(dispatcher_subscribe(&input->picked, events, tables));
    else if (numbers_stacks)
        TRY(dispatcher_subscribe(&input->picked, stacks, &tables->stacks));
    return dispatcher_subscribe(&input->all, walks, &tables->has_heap_walk);
}

static struct error *fill_from_traces(struct trace_tables *tables, struct observer *observer)
{
    TRY(trace_input_begin(&tables->input));
    TRY(begin_events(tables));
    TRY(trace_input_read(&tables->input));
    vec_for_each (report, &tables->reports) {
        if (!tables->database->saved && report_is_empty(*report))
            notify_error(observer, report_missing(*report));
    }
    return write_the_rest(tables);
}

static struct error *fill_from_heap(struct database *database, struct sql_fields *fields,
                                    struct data_file *file, const struct symbol_settings *symbols,
                                    struct numbered_heap *next, struct observer *observer)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};
    struct numbered_heap rows = {&heap.graph, NULL, next->number, next->first_id};
    struct snapshot_input *core;

    TRY(sql_fields_add_heap(fields, file, symbols, observer, &core));
    if (!uses_heaps(database))
        return NULL;
    TRY(core ? heap_read_contents(core, &heap.graph)
             : heap_read(file, ANY_PID, symbols, observer, &heap.graph));
    if (database_uses(database, "objects", "retained_bytes") ||
        database_uses(database, "objects", "dominator") ||
        database_uses(database, "types", "retained_bytes")) {
        TRY(rooted_heap_find_roots(&heap, observer));
        TRY(dominator_tree_init(&tree, &heap.roots));
        rows.dominators = &tree;
    }
    for (size_t i = 0; i < HEAP_TABLE_COUNT; i++) {
        if (!database_uses(database, heap_tables[i].spec.name, NULL))
            continue;
        TRY(table_begin(&database->table, &heap_tables[i].spec));
        TRY(heap_tables[i].add_rows(&rows, &database->table));
        TRY(table_end(&database->table));
    }
    next->number++;
    next->first_id += heap_object_count(&heap.graph);
    return NULL;
}

static struct error *fill_from_heaps(struct database *database, struct sql_fields *fields,
                                     struct data_file *files, size_t count,
                                     const struct symbol_settings *symbols,
                                     struct observer *observer)
{
    struct numbered_heap next = {.number = 1, .first_id = 1};

    for (size_t i = 0; i < count; i++)
        TRY(fill_from_heap(database, fields, &files[i], symbols, &next, observer));
    return NULL;
}

struct error *sql_fill_tables(struct database *database, struct sql_fields *fields,
                              const struct words *paths, const struct trace_settings *filters,
                              struct observer *observer)
{
    CLEANUP(trace_tables_deinit) struct trace_tables tables = {database};
    struct trace_files *files = &tables.input.files;
    bool uses_traces = database_uses(database, "events", NULL) ||
                       database_uses(database, "frames", NULL) || uses_reports(database);
    const struct symbol_settings *symbols = &filters->symbols;

    if (database->saved)
        TRY(check_output_apart(database->saved, paths, &filters->files));
    TRY(subscribe(&tables, filters, observer));
    TRY(trace_input_identify(&tables.input, paths,
                             uses_traces && uses_heaps(database) ? READ_AGAIN : READ_ONCE));
    TRY(trace_files_set_dumps_aside(files));
    if (uses_traces && files->count == 0 && !database->saved)
        return error_hint(error_new("the query reads a table of a trace, and no FILE is one"),
                          "A heap dump has the tables objects, refs, types and roots.");
    if (uses_traces && files->count > 0)
        TRY(fill_from_traces(&tables, observer));
    if (files->dump_count > 0 || (database->saved && !tables.has_heap_walk))
        return fill_from_heaps(database, fields, files->dumps, files->dump_count, symbols,
                               observer);
    if (database->saved && files->count > 1) {
        notify(observer, NOTICE_WARNING,
               "a heap walk is left out: it is saved only when a single trace is given");
        return NULL;
    }
    return fill_from_heaps(database, fields, files->files, files->count, symbols, observer);
}
