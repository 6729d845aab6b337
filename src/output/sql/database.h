/*
 * Tables in SQLite. Cells are only ever bound as parameters.
 *
 * Declare every table, prepare the query, fill the tables that it turns out to use, and run it.
 */
#pragma once

#include "base/intern.h"
#include "base/outfile.h"
#include "base/pin.h"
#include "model/table.h"

/* The declared type of a COLUMN_ADDRESS. Its 64 bits are those of a signed integer. */
#define SQL_ADDRESS_TYPE "ADDRESS INTEGER"

/* Zero-initialised, it may be deinitialised. */
struct database {
    struct table table; /* a table that begins here is created, or added to */
    struct sqlite3 *connection;
    struct outfile *saved; /* NULL unless it is to be saved */
    int fd;                /* of its file, if so */
    const char *directory; /* where its file is */
    char *path;            /* of that, on a system that cannot remove an open file */
    struct interner used;  /* "table" and "table.column" */
    struct sqlite3_stmt *insert;
    VEC(uint32_t) bound_columns;
    struct buffer text;
    struct pin pin;
};

/* `saved` is borrowed, and may be NULL. The database lies in a file that has no name. */
MUST_USE struct error *database_init(struct database *database, struct outfile *saved);
void database_deinit(struct database *database);

/* Notes that a column is needed; with a NULL column, only the table's rows. */
MUST_USE struct error *database_use(struct database *database, const char *table,
                                    const char *column);

/* One that is to be saved uses everything. Columns that are not used stay NULL. */
bool database_uses(const struct database *database, const char *table, const char *column);

/* Writes it to the file that it was given, and publishes that. */
MUST_USE struct error *database_save(struct database *database);

/* SQLite's latest error. */
MUST_USE struct error *database_error(const struct database *database);

struct database_column {
    const char *table;
    const char *name;
    const char *type;
};

typedef VEC(struct database_column) database_columns;

/* Lists every column of every table, in the order declared. The names are put in the arena. */
MUST_USE struct error *database_list_columns(struct database *database, struct arena *names,
                                             database_columns *columns);

/* For CLEANUP. */
void statement_cleanup(struct sqlite3_stmt **statement);
