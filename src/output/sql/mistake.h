/* Says what is wrong with a query, and where. */
#pragma once

#include "output/sql/database.h"

/* The usage error for a query that SQLite has just refused. */
MUST_USE struct error *explain_mistake(struct database *database, const char *sql);

/* Where the word first stands by itself, in any case; or NULL. */
const char *find_word(const char *sql, const char *word);
