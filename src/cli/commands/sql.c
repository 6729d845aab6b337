#include "jobs/sql.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/printer.h"
#include "output/sql/query.h"

struct settings {
    struct trace_settings trace;
    struct print_settings print;
    const char *output;
    bool shows_schema;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE.db", flag_string, offsetof(struct settings, output),
     "save every table as an SQLite database; QUERY is then optional"},
    {"schema", 0, NULL, flag_switch, offsetof(struct settings, shows_schema),
     "list the tables and their columns"},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {.group = dac_flags, .offset = offsetof(struct settings, trace.symbols)},
    {0},
};

static struct error *remark_schema(const database_columns *columns, struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};

    vec_for_each (column, columns) {
        buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", column->name);
        if (column < vec_last(columns) && strcmp(column[1].table, column->table) == 0)
            continue;
        TRY(table_remark(table, "%s\n    %s", column->table, buffer_string(&names)));
        buffer_clear(&names);
    }
    return buffer_check(&names);
}

static struct error *print_schema(struct database *database, struct table *table)
{
    static const struct column headings[] = {{"table"}, {"column"}, {"type"}};
    static const struct table_spec spec = {"schema", "columns", TABLE_COLUMNS(headings)};
    CLEANUP(arena_deinit) struct arena names = {0};
    CLEANUP(vec_deinit) database_columns columns = {0};

    TRY(database_list_columns(database, &names, &columns));
    if (table_is_for_people(table))
        return remark_schema(&columns, table);
    TRY(table_begin(table, &spec));
    vec_for_each (column, &columns) {
        TRY(table_row(table, (struct value[]){value_text(column->table), value_text(column->name),
                                              value_text(column->type)}));
    }
    return table_end(table);
}

/* Takes the query, if there is one, off the end of the operands. */
static struct error *split_operands(const struct settings *settings, struct words *paths,
                                    const char **sql)
{
    const char *last = paths->count > 0 ? paths->items[paths->count - 1] : "-";
    bool is_file = is_standard_stream(last) || access(last, F_OK) == 0;

    if (!is_file && paths->count > 1 && (!settings->output || strpbrk(last, " \t\n*(")))
        *sql = paths->items[--paths->count];
    if (paths->count == 0 || (!*sql && !settings->output))
        return error_usage("sql needs FILE... and then a QUERY, in quotes");
    if (*sql && settings->output && is_standard_stream(settings->output))
        return error_usage("the database and the answer cannot both go to standard output");
    for (size_t i = 0; i < paths->count; i++) {
        if (!is_standard_stream(paths->items[i]) && access(paths->items[i], R_OK) < 0)
            return error_os(errno, "cannot open %s", paths->items[i]);
    }
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct words *paths = &invocation->arguments.operands;
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(sql_fields_deinit) struct sql_fields fields = {0};
    CLEANUP(database_deinit) struct database database = {0};
    CLEANUP(statement_cleanup) struct sqlite3_stmt *query = NULL;
    bool saves = settings->output && !settings->shows_schema;
    const char *sql = NULL;

    if (!settings->shows_schema)
        TRY(split_operands(settings, paths, &sql));
    if (saves)
        TRY(output_open(&file, &(struct output_request){
                                   settings->output, .why_no_terminal = "a database is binary"}));
    TRY(printer_init(&printer, &settings->print));
    TRY(database_init(&database, saves ? &file : NULL));
    TRY(sql_declare_tables(&database));
    TRY(sql_fields_define(&fields, &database));
    if (settings->shows_schema)
        return print_schema(&database, printer.table);

    if (sql)
        TRY(query_prepare(&database, sql, &query));
    TRY(sql_fill_tables(&database, &fields, paths, &settings->trace, invocation->observer));

    /* A query that fails leaves an earlier file alone. A reader that has left is no failure. */
    CLEANUP(error_cleanup)
    struct error *error = query ? query_run(&database, query, printer.table) : NULL;
    if (saves && (!error || error->errnum == EPIPE)) {
        TRY(database_save(&database));
        notify(invocation->observer, NOTICE_INFO, "Wrote %s, %s.", file.path,
               human_bytes(file.written).text);
    }
    return TAKE(error);
}

const struct command sql_command = {
    .name = "sql",
    .operands = "FILE... QUERY",
    .summary = "Query events, reports and heaps with SQL",
    .examples =
        "clrlens sql app.nettrace 'SELECT reason, count(*), sum(pause_ms) FROM gc GROUP BY 1'\n"
        "clrlens sql app.nettrace \"SELECT time_ms, fields->>'ExceptionMessage' FROM events\" "
        "--event ExceptionThrown\n"
        "clrlens sql app.gcdump 'SELECT * FROM objects ORDER BY retained_bytes DESC LIMIT 10'\n"
        "clrlens sql app.core \"SELECT fields(address)->>'User' FROM objects WHERE type = "
        "'Shop.Session'\"\n"
        "clrlens sql app.nettrace app.gcdump -o app.db",
    .details = "The language is SQLite's. A trace has the tables events and frames, and one for "
               "each report; a heap has objects, refs, types and roots. With a core, "
               "fields(address) gives what an object holds, as JSON. Only what the query uses "
               "is built. On a large trace, the filters are far quicker than WHERE.",
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
