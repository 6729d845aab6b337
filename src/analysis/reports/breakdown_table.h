/*
 * A table of a breakdown. It is declared as its columns, and has a row for each distinct
 * combination of the names and stacks among them.
 */
#pragma once

#include "analysis/reports/breakdown.h"

enum {
    MAX_BREAKDOWN_COLUMNS = 10
};

struct breakdown_table {
    const char *rows; /* what a row is, in the plural */
    struct breakdown_column {
        enum figure figure;
        struct column column;
    } columns[MAX_BREAKDOWN_COLUMNS]; /* up to the first without a name */
};

/* clang-format off */
#define STACK_COLUMN {FIGURE_STACK, {"stack", COLUMN_STACK}}
#define TIMES_COLUMN {FIGURE_WEIGHT, {"count", COLUMN_COUNT, COLUMN_SUMMED}} /* if each weighs 1 */
/* clang-format on */

/* Writes the report's table, with the heaviest rows first. */
MUST_USE struct error *breakdown_write(const struct breakdown *breakdown, struct report *report,
                                       const struct breakdown_table *layout, struct table *table);

/* Writes a further one for people, of `top` rows. One of stacks is left out if there are none. */
MUST_USE struct error *breakdown_append(const struct breakdown *breakdown, struct report *report,
                                        const char *title, const struct breakdown_table *layout,
                                        size_t top, struct table *table);
