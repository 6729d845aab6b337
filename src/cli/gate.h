/* --fail-if: a table that tests its rows, and has the program end with EXIT_CONDITION_MET. */
#pragma once

#include "cli/flags.h"
#include "model/table.h"

enum {
    MAX_GATE_CONDITIONS = 16
};

/* Any of which fails the run. */
struct gate_conditions {
    const char *items[MAX_GATE_CONDITIONS];
    size_t count;
};

extern const struct flag gate_flags[]; /* struct gate_conditions */

/*
 * It passes the rows on to `shown`, which it borrows and which may be NULL. It is no table for
 * people, so it gets the rows that a program would, whatever the format.
 */
MUST_USE struct error *gate_create(const struct gate_conditions *conditions, struct table *shown,
                                   struct table **table);

/* Whether any gate has met a row that fits. */
bool gates_have_failed(void);

/* Whether one was asked for, and has not seen all of its rows. */
bool gates_are_undecided(void);
