/* Makes one side of a diff from a trace. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/requests/endpoints.h"

/* Zero-initialised, it may be deinitialised. */
struct diff_reader {
    struct trace *trace;
    struct profile profiles[MAX_DIFF_METRICS];
    size_t profile_count;
    struct request_tracker *tracker;
    struct endpoints endpoints;
};

/* Subscribes to the trace's events, for the metrics in a list that ends with NULL. */
MUST_USE struct error *diff_reader_init(struct diff_reader *reader, struct trace *trace,
                                        const struct metric *const *wanted);
void diff_reader_deinit(struct diff_reader *reader);

/* Once all is read. Both sides must have been read for the same metrics. */
MUST_USE struct error *diff_reader_hand_over(struct diff_reader *reader, enum diff_side side,
                                             struct diff *diff);
