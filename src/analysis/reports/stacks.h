/* What reports make of a stack: whose code is to blame, and how much of it to show. */
#pragma once

#include "analysis/reports/report.h"

/* A stack as a cell, valid until the next call. People get it folded. */
MUST_USE struct error *report_stack_cell(struct report *report, const struct table *table,
                                         struct frame_stack stack, struct value *cell);

/* The name of the frame to blame, or a label that there is none; NULL for an empty stack. */
const char *report_culprit(const struct report *report, struct frame_stack stack);

/* The innermost frame that is not native, since the runtime raises its events from its own code. */
const char *report_managed_leaf(const struct report *report, struct frame_stack stack);
