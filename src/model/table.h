/*
 * Results go, a row at a time, to whatever implements this: a renderer, a database, a page. An
 * analysis never knows which.
 */
#pragma once

#include "base/error.h"
#include "model/value.h"

/* How people read the column. Programs get its values as they are. */
enum column_kind {
    COLUMN_TEXT,
    COLUMN_ID, /* a number that is a name: no separators */
    COLUMN_COUNT,
    COLUMN_BYTES,
    COLUMN_COUNT_DELTA,
    COLUMN_BYTES_DELTA,
    COLUMN_DURATION, /* these two hold value_milliseconds() */
    COLUMN_TIME,
    COLUMN_PERCENT, /* 0 to 100 */
    COLUMN_ADDRESS, /* a text such as "0x7f2a" in every format, since a double cannot hold it */
    COLUMN_DEPTH,   /* in a tree: not shown, but it indents the row's first text */
    COLUMN_PATH,    /* a list of texts, root first, shown below the row */
    COLUMN_STACK,   /* the same, leaf first */
    COLUMN_FIELDS,  /* a record */
    COLUMN_DURATION_DELTA,
    COLUMN_PERCENT_DELTA, /* infinite for what is new */
};

enum column_flags {
    COLUMN_SUMMED = 1 << 0,  /* the line for the rows left out gives their sum */
    COLUMN_HIDDEN = 1 << 1,  /* from text only */
    COLUMN_KEY = 1 << 2,     /* a number that no other row has */
    COLUMN_INDEXED = 1 << 3, /* rows are looked up by it */
    COLUMN_SPARE = 1 << 4,   /* a terminal leaves it out rather than cut other text too short */
};

struct column {
    const char *name;
    enum column_kind kind;
    unsigned flags;
};

enum table_shape {
    TABLE_RANKED, /* the rows that matter come first, and text shows only those */
    TABLE_LOG,    /* rows without end, shown as they come */
    TABLE_RECORD, /* one row, which text shows as a line for each column */
};

struct table_spec {
    const char *name; /* also its name in SQL */
    const char *rows; /* what a row is, in the plural: "types" */
    const struct column *columns;
    size_t column_count;
    enum table_shape shape;
    size_t top; /* rows that text shows unless told otherwise; 0 leaves it to the shape */
};

#define TABLE_COLUMNS(array) .columns = (array), .column_count = ARRAY_SIZE(array)

/* Implementations embed it, and may leave out `remark` and `flush`. */
struct table {
    struct error *(*begin)(struct table *table);
    struct error *(*row)(struct table *table, const struct value *cells);
    struct error *(*end)(struct table *table);
    struct error *(*remark)(struct table *table, const char *text);
    struct error *(*flush)(struct table *table);
    void (*destroy)(struct table *table);
    const struct table_spec *spec; /* of the table under way */
    size_t row_count;
    size_t row_limit; /* later rows are only counted and summed */
    size_t row_cap;   /* if set, the row_limit with which each table begins */
};

/* The spec is borrowed until table_end(). Another table may follow that. */
MUST_USE struct error *table_begin(struct table *table, const struct table_spec *spec);

/* A cell for each column, borrowed for the call. */
MUST_USE struct error *table_row(struct table *table, const struct value *cells);
MUST_USE struct error *table_end(struct table *table);

/* A line of prose before or after a table. It is for people: only text shows it. */
MUST_USE PRINTF_LIKE(2) struct error *table_remark(struct table *table, const char *format, ...);

/* Shows the rows so far, for a live source that has gone quiet. */
MUST_USE struct error *table_flush(struct table *table);

/* Whether the next row will be seen. If not, its costly cells may be left null. */
static inline bool table_shows_next(const struct table *table)
{
    return table->row_count < table->row_limit;
}

/* Whether remarks will be seen, and with them any further tables that they introduce. */
static inline bool table_is_for_people(const struct table *table)
{
    return table->remark;
}

/* Destroys the table, if there is one. For CLEANUP. */
void table_cleanup(struct table **table);
