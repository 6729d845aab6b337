/* The tables that `sql` offers, and how files fill them. */
#pragma once

#include "jobs/sql_fields.h"
#include "jobs/trace_input.h"

/* Creates every table, empty, so that a query is checked before anything is read. */
MUST_USE struct error *sql_declare_tables(struct database *database);

/* Fills the tables that the database uses, and reads only the files that those need. Cores stay
 * open in `fields`. */
MUST_USE struct error *sql_fill_tables(struct database *database, struct sql_fields *fields,
                                       const struct words *paths,
                                       const struct trace_settings *filters,
                                       struct observer *observer);
