#include "output/sql/database.h"

#include <ctype.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/file.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "output/json.h"

enum {
    MAX_QUALIFIED_NAME = 256,
    COPY_SIZE = 64 << 10
};

void statement_cleanup(sqlite3_stmt **statement)
{
    sqlite3_finalize(TAKE(*statement));
}

struct error *database_error(const struct database *database)
{
    int code = sqlite3_errcode(database->connection);
    struct error *error = error_new("%s", sqlite3_errmsg(database->connection));

    if (code != SQLITE_FULL && code != SQLITE_IOERR && code != SQLITE_CANTOPEN)
        return error;
    return error_hint(error_context(error, "cannot build the database in %s", database->directory),
                      reword("Give it more room with %s, or pick fewer events."),
                      database->saved ? reword("another output file") : "TMPDIR");
}

static struct error *execute(struct database *database, const char *sql)
{
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) ? database_error(database)
                                                                     : NULL;
}

static const char *declared_type(enum column_kind kind)
{
    switch (kind) {
    case COLUMN_TEXT:
        return "TEXT";
    case COLUMN_DURATION:
    case COLUMN_DURATION_DELTA:
    case COLUMN_PERCENT_DELTA:
    case COLUMN_TIME:
    case COLUMN_PERCENT:
        return "REAL";
    case COLUMN_ADDRESS:
        return SQL_ADDRESS_TYPE;
    case COLUMN_PATH:
    case COLUMN_STACK:
    case COLUMN_FIELDS:
        return "JSON TEXT";
    default:
        return "INTEGER";
    }
}

/* The names of tables and columns are our own constants. */
static struct error *create_table(struct database *database, const struct table_spec *spec)
{
    CLEANUP(buffer_deinit) struct buffer sql = {0};

    buffer_printf(&sql, "BEGIN; CREATE TABLE IF NOT EXISTS \"%s\" (", spec->name);
    for (size_t i = 0; i < spec->column_count; i++) {
        const struct column *column = &spec->columns[i];
        buffer_printf(&sql, "%s\"%s\" %s%s", i > 0 ? ", " : "", column->name,
                      declared_type(column->kind),
                      column->flags & COLUMN_KEY ? " PRIMARY KEY" : "");
    }
    buffer_putc(&sql, ')');
    TRY(buffer_check(&sql));
    return execute(database, buffer_string(&sql));
}

static struct error *begin_table(struct table *table)
{
    struct database *database = CONTAINER_OF(table, struct database, table);
    const struct table_spec *spec = table->spec;
    CLEANUP(buffer_deinit) struct buffer sql = {0};

    TRY(create_table(database, spec));
    database->bound_columns.count = 0;
    buffer_printf(&sql, "INSERT INTO \"%s\" VALUES (", spec->name);
    for (uint32_t i = 0; i < spec->column_count; i++) {
        const struct column *column = &spec->columns[i];
        bool is_used =
            column->flags & COLUMN_KEY || database_uses(database, spec->name, column->name);
        buffer_printf(&sql, "%s%s", i > 0 ? ", " : "", is_used ? "?" : "NULL");
        if (is_used)
            TRY(vec_push(&database->bound_columns, i));
    }
    buffer_putc(&sql, ')');
    TRY(buffer_check(&sql));
    if (sqlite3_prepare_v2(database->connection, buffer_string(&sql), -1, &database->insert, NULL))
        return database_error(database);
    return NULL;
}

static int bind_cell(struct database *database, int place, enum column_kind kind,
                     const struct value *cell)
{
    sqlite3_stmt *insert = database->insert;
    struct buffer *text = &database->text;

    buffer_clear(text);
    switch (cell->kind) {
    case VALUE_NULL:
        return sqlite3_bind_null(insert, place);
    case VALUE_REAL:
        return sqlite3_bind_double(insert, place, cell->real);
    case VALUE_BYTES:
        return sqlite3_bind_blob64(insert, place, cell->bytes, cell->count, SQLITE_STATIC);
    case VALUE_NAMED:
    case VALUE_TEXT:
        utf8_append_valid(text, cell->text, cell->count);
        break;
    case VALUE_LIST:
    case VALUE_RECORD:
        json_value(text, cell);
        break;
    default:
        if (cell->kind == VALUE_UINT && kind != COLUMN_ADDRESS && cell->uint > INT64_MAX)
            return sqlite3_bind_double(insert, place, (double)cell->uint);
        return sqlite3_bind_int64(insert, place, cell->sint);
    }
    return sqlite3_bind_text64(insert, place, buffer_string(text), text->size, SQLITE_TRANSIENT,
                               SQLITE_UTF8);
}

static struct error *add_row(struct table *table, const struct value *cells)
{
    struct database *database = CONTAINER_OF(table, struct database, table);
    int place = 1;

    vec_for_each (column, &database->bound_columns) {
        if (bind_cell(database, place++, table->spec->columns[*column].kind, &cells[*column]))
            return database_error(database);
    }
    TRY(buffer_check(&database->text));
    if (sqlite3_step(database->insert) != SQLITE_DONE)
        return database_error(database);
    sqlite3_reset(database->insert);
    return NULL;
}

/* An index is far quicker to build after the rows than along with them. */
static struct error *end_table(struct table *table)
{
    struct database *database = CONTAINER_OF(table, struct database, table);
    const struct table_spec *spec = table->spec;
    CLEANUP(buffer_deinit) struct buffer sql = {0};

    statement_cleanup(&database->insert);
    vec_for_each (index, &database->bound_columns) {
        const struct column *column = &spec->columns[*index];
        if (column->flags & COLUMN_INDEXED && table->row_count > 0)
            buffer_printf(&sql, "CREATE INDEX IF NOT EXISTS %s_by_%s ON \"%s\" (\"%s\");",
                          spec->name, column->name, spec->name, column->name);
    }
    buffer_puts(&sql, "COMMIT");
    TRY(buffer_check(&sql));
    return execute(database, buffer_string(&sql));
}

/* An empty path is SQLite's own nameless file, which it creates only when its cache is full. */
static struct error *open_connection(struct database *database, const char *path)
{
    if (sqlite3_open_v2(path, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL))
        return database_error(database);
    return execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                             "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -32768");
}

/* SQLite opens a file only by its name, so it has one for that moment. */
static struct error *open_in_scratch_file(struct database *database)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    TRY(create_scratch_file(database->directory, &path, &database->fd));
    struct error *error = open_connection(database, buffer_string(&path));
    if (unlink(buffer_string(&path)) < 0)
        database->path = TAKE(path.data);
    return error;
}

struct error *database_init(struct database *database, struct outfile *saved)
{
    *database = (struct database){
        .table = {begin_table, add_row, end_table},
        .saved = saved,
        .fd = -1,
        .directory = saved ? saved->directory : roomy_temporary_directory(),
    };
    pin_set(&database->pin);
    return saved ? open_in_scratch_file(database) : open_connection(database, "");
}

void database_deinit(struct database *database)
{
    pin_check(&database->pin);
    statement_cleanup(&database->insert);
    sqlite3_close(database->connection);
    if (database->saved)
        close_fd(&database->fd);
    if (database->path)
        unlink(database->path);
    free(database->path);
    interner_deinit(&database->used);
    vec_deinit(&database->bound_columns);
    buffer_deinit(&database->text);
}

struct qualified_name {
    char text[MAX_QUALIFIED_NAME];
};

static struct qualified_name qualify(const char *table, const char *column)
{
    struct qualified_name name;

    snprintf(name.text, sizeof(name.text), "%s.%s", table, column ?: "");
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}

struct error *database_use(struct database *database, const char *table, const char *column)
{
    uint32_t id;

    TRY(intern_string(&database->used, qualify(table, NULL).text, &id));
    return intern_string(&database->used, qualify(table, column).text, &id);
}

bool database_uses(const struct database *database, const char *table, const char *column)
{
    struct qualified_name name = qualify(table, column);
    uint32_t id;

    return database->saved || interner_find(&database->used, name.text, strlen(name.text), &id);
}

struct error *database_save(struct database *database)
{
    char chunk[COPY_SIZE];

    for (;;) {
        ssize_t size = read(database->fd, chunk, sizeof(chunk));
        if (size < 0)
            return error_os(errno, "cannot read a scratch file in %s", database->directory);
        if (size == 0)
            return outfile_publish(database->saved);
        TRY(outfile_write(database->saved, chunk, (size_t)size));
    }
}

struct error *database_list_columns(struct database *database, struct arena *names,
                                    database_columns *columns)
{
    CLEANUP(statement_cleanup) sqlite3_stmt *list = NULL;
    int outcome;

    if (sqlite3_prepare_v2(database->connection,
                           "SELECT t.name, c.name, c.type "
                           "FROM sqlite_master t, pragma_table_info(t.name) c "
                           "WHERE t.type = 'table' ORDER BY t.rowid, c.cid",
                           -1, &list, NULL))
        return database_error(database);
    while ((outcome = sqlite3_step(list)) == SQLITE_ROW) {
        const char *texts[3];
        for (int i = 0; i < (int)ARRAY_SIZE(texts); i++)
            TRY_ALLOC(texts[i] = arena_printf(names, "%s", sqlite3_column_text(list, i)));
        TRY(vec_push(columns, (struct database_column){texts[0], texts[1], texts[2]}));
    }
    return outcome == SQLITE_DONE ? NULL : database_error(database);
}
