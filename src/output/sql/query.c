#include "output/sql/query.h"

#include <sqlite3.h>

#include "base/wording.h"
#include "output/sql/mistake.h"

static int note_use(void *context, int action, const char *table, const char *column,
                    const char *schema, const char *view)
{
    (void)schema;
    (void)view;
    if (action != SQLITE_READ)
        return SQLITE_OK;
    CLEANUP(error_cleanup) struct error *error = database_use(context, table, column);
    return error ? SQLITE_DENY : SQLITE_OK;
}

/* SQLite does not tell the authorizer of the columns that these joins compare. */
static struct error *note_implied_uses(struct database *database, const char *sql)
{
    CLEANUP(arena_deinit) struct arena names = {0};
    CLEANUP(vec_deinit) database_columns columns = {0};
    bool is_natural = find_word(sql, "natural");

    if (!is_natural && !find_word(sql, "using"))
        return NULL;
    TRY(database_list_columns(database, &names, &columns));
    vec_for_each (column, &columns) {
        if (find_word(sql, column->table) && (is_natural || find_word(sql, column->name)))
            TRY(database_use(database, column->table, column->name));
    }
    return NULL;
}

struct error *query_prepare(struct database *database, const char *sql, sqlite3_stmt **query)
{
    const char *remedy = reword(
        "Name the steps of one query with WITH, or save the database and open it in sqlite3.");
    sqlite3 *connection = database->connection;
    CLEANUP(statement_cleanup) sqlite3_stmt *second = NULL;
    const char *rest;

    sqlite3_set_authorizer(connection, note_use, database);
    int failure = sqlite3_prepare_v2(connection, sql, -1, query, &rest);
    sqlite3_set_authorizer(connection, NULL, NULL);
    if (failure)
        return explain_mistake(database, sql);
    if (!*query)
        return error_usage("the query is empty");
    if (sqlite3_prepare_v2(connection, rest, -1, &second, NULL) || second)
        return error_hint(error_usage("the query has more than one statement"), "%s", remedy);
    if (!sqlite3_stmt_readonly(*query) || sqlite3_column_count(*query) == 0)
        return error_hint(error_usage("a query may only read"), "%s", remedy);
    return note_implied_uses(database, sql);
}

static struct value cell_at(sqlite3_stmt *query, int column, enum column_kind kind)
{
    struct value cell = value_null();

    switch (sqlite3_column_type(query, column)) {
    case SQLITE_INTEGER:
        cell = value_int(sqlite3_column_int64(query, column));
        return kind == COLUMN_ADDRESS ? value_uint(cell.uint) : cell;
    case SQLITE_FLOAT:
        return value_real(sqlite3_column_double(query, column));
    case SQLITE_TEXT:
        cell.kind = VALUE_TEXT;
        cell.text = (const char *)sqlite3_column_text(query, column) ?: "";
        break;
    case SQLITE_BLOB:
        cell.kind = VALUE_BYTES;
        cell.bytes = sqlite3_column_blob(query, column);
        break;
    default:
        return cell;
    }
    cell.count = (uint32_t)sqlite3_column_bytes(query, column);
    return cell;
}

/* An expression has no declared type, so the first row decides how a column is aligned. */
static enum column_kind kind_of(sqlite3_stmt *query, int column)
{
    const char *declared = sqlite3_column_decltype(query, column) ?: "";
    int type = sqlite3_column_type(query, column);

    if (strcmp(declared, SQL_ADDRESS_TYPE) == 0)
        return COLUMN_ADDRESS;
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? COLUMN_ID : COLUMN_TEXT;
}

/* Names become JSON keys, so one that is taken gets a number, as in a subquery: "type:1". */
static struct error *name_column(const char *preferred, struct interner *names, const char **name)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    uint32_t id;

    TRY_ALLOC(preferred);
    buffer_puts(&text, preferred);
    for (unsigned copy = 1; interner_find(names, buffer_string(&text), text.size, &id); copy++) {
        buffer_clear(&text);
        buffer_printf(&text, "%s:%u", preferred, copy);
        TRY(buffer_check(&text));
    }
    return intern_text(names, buffer_string(&text), name);
}

struct error *query_run(struct database *database, sqlite3_stmt *query, struct table *table)
{
    CLEANUP(interner_deinit) struct interner names = {0};
    CLEANUP(free_pointer) struct column *columns = NULL;
    CLEANUP(free_pointer) struct value *cells = NULL;
    int outcome = sqlite3_step(query);
    int count = sqlite3_column_count(query);

    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE)
        return database_error(database);
    TRY_ALLOC(columns = calloc((size_t)count, sizeof(*columns)));
    TRY_ALLOC(cells = calloc((size_t)count, sizeof(*cells)));
    for (int i = 0; i < count; i++) {
        TRY(name_column(sqlite3_column_name(query, i), &names, &columns[i].name));
        columns[i].kind = kind_of(query, i);
    }

    const struct table_spec spec = {"answer", "rows", columns, (size_t)count};
    TRY(table_begin(table, &spec));
    for (; outcome == SQLITE_ROW; outcome = sqlite3_step(query)) {
        for (int i = 0; i < count; i++)
            cells[i] = cell_at(query, i, columns[i].kind);
        TRY(table_row(table, cells));
    }
    return outcome == SQLITE_DONE ? table_end(table) : database_error(database);
}
