#include "output/sql/mistake.h"

#include <ctype.h>
#include <sqlite3.h>

#include "base/match.h"
#include "base/suggest.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "output/escape.h"

enum {
    CONTEXT_BYTES = 30 /* shown on each side of the place */
};

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

const char *find_word(const char *sql, const char *word)
{
    for (const char *at = sql; *word && (at = strcasestr(at, word)); at++) {
        if ((at == sql || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(word)]))
            return at;
    }
    return NULL;
}

static const char *known_place(sqlite3 *connection, const char *sql)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    int offset = sqlite3_error_offset(connection);
    if (offset >= 0 && (size_t)offset <= strlen(sql))
        return sql + offset;
#endif
    return strcmp(sqlite3_errmsg(connection), "incomplete input") == 0 ? sql + strlen(sql) : NULL;
}

/* The line around the place, and a caret below it. */
static void append_place(struct buffer *out, const char *sql, const char *place)
{
    const char *start = place;
    const char *end = place;
    size_t column = 0;

    while (start > sql && start[-1] != '\n' &&
           (place - start < CONTEXT_BYTES || utf8_continues(*start)))
        start--;
    while (*end && *end != '\n' && (end - place < CONTEXT_BYTES || utf8_continues(*end)))
        end++;
    buffer_puts(out, start > sql && start[-1] != '\n' ? "  ..." : "  ");
    escape_controls(out, start, (size_t)(place - start), "");
    for (size_t i = 0; i < out->size; i++)
        column += !utf8_continues(out->data[i]);
    escape_controls(out, place, (size_t)(end - place), "");
    buffer_puts(out, *end && *end != '\n' ? "...\n" : "\n");
    buffer_repeat(out, ' ', column);
    buffer_puts(out, "^\n");
}

/* Gives the error a hint about the table or column that is not there. */
static struct error *advise(struct error *error, struct database *database, const char *sql,
                            const char *missing)
{
    bool is_table = starts_with(error->message, "no such table");
    CLEANUP(arena_deinit) struct arena names = {0};
    CLEANUP(vec_deinit) database_columns columns = {0};
    const char *dot = strrchr(missing, '.');
    struct suggestions near = {.typed = dot ? dot + 1 : missing};

    error_destroy(database_list_columns(database, &names, &columns));
    vec_for_each (column, &columns) {
        if (is_table)
            suggestions_offer(&near, column->table);
        else if (find_word(sql, column->table) && strcasecmp(column->name, near.typed) != 0)
            suggestions_offer(&near, column->name);
    }
    if (near.count == 0 && !is_table && find_word(sql, "events"))
        return error_hint(error, "An event's field is fields->>'%s', and a text is '%s'.",
                          near.typed, near.typed);
    return error_suggest(error_hint(error, reword("The schema lists the tables and columns.")),
                         &near);
}

struct error *explain_mistake(struct database *database, const char *sql)
{
    const char *place = known_place(database->connection, sql);
    struct error *error = error_usage("%s", sqlite3_errmsg(database->connection));
    const char *colon = strstr(error->message, ": ");
    CLEANUP(buffer_deinit) struct buffer hint = {0};

    if (colon && (starts_with(error->message, "no such table") ||
                  starts_with(error->message, "no such column"))) {
        place = place ?: find_word(sql, colon + 2);
        error = advise(error, database, sql, colon + 2);
    }
    if (!place)
        return error;
    append_place(&hint, sql, place);
    buffer_puts(&hint, error->hint ?: "The language is SQLite's.");
    return error_hint(error, "%s", buffer_string(&hint));
}
