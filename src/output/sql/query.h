/* The user's question. */
#pragma once

#include "output/sql/database.h"

/*
 * Compiles one statement that only reads, and notes in the database which tables and columns it
 * uses. A mistake is a usage error that shows its place, and suggests names.
 */
MUST_USE struct error *query_prepare(struct database *database, const char *sql,
                                     struct sqlite3_stmt **query);

/* Gives the answer as one table. */
MUST_USE struct error *query_run(struct database *database, struct sqlite3_stmt *query,
                                 struct table *table);
