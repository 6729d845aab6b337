/* A condition on the rows of a table. It is written as one on events is, with columns for fields.
 */
#pragma once

#include "analysis/filter/probe.h"
#include "model/table.h"

/* Zero-initialised, it may be deinitialised. */
struct row_condition {
    struct expression expression;
    VEC(struct probe) probes; /* one for each comparison; the first step of its path is a column */
    const struct table_spec *spec;
};

/* Borrows the spec. It is a usage error if the text names what the table does not have. */
MUST_USE struct error *row_condition_init(struct row_condition *condition, const char *text,
                                          const struct table_spec *spec);
void row_condition_deinit(struct row_condition *condition);

/* No comparison holds for an empty cell. One with a list holds if it does for any item. */
bool row_condition_holds(const struct row_condition *condition, const struct value *cells);

/* Whether it looks at this column. */
bool row_condition_reads(const struct row_condition *condition, size_t column);
