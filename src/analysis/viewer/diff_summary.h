/* All that the viewer shows of two traces: for each metric, the rows of `diff`, and its tree. */
#pragma once

#include "analysis/diff/diff.h"
#include "model/table.h"

/* The table `changes` lists the metrics. The tables of each begin with changes_METRIC. */
MUST_USE struct error *diff_summary_write(struct diff *diff, const char *old_name,
                                          struct table *page);
