/* A diff as a table, with sentences around it for people. */
#pragma once

#include "analysis/diff/changes.h"
#include "model/table.h"

struct diff_report_options {
    struct change_options changes;
    bool shows_all;    /* rows, also those that have not changed */
    bool shows_others; /* to people: the largest changes of the other metrics, and of endpoints */
    size_t frames;     /* how many of a stack text shows; 0 for the usual */
};

/* "Amounts are for each request: ...", as whole sentences. */
void diff_describe_scale(const struct diff *diff, struct buffer *out);

/* For the metric, or for the endpoints if it is NULL. */
MUST_USE struct error *diff_report_write(struct diff *diff, const struct diff_metric *metric,
                                         const struct diff_report_options *options,
                                         struct table *table);
