/* How each method, type or stack has changed in one metric. */
#pragma once

#include "analysis/diff/noise.h"

#define REST_LABEL "[all the rest together]"

enum diff_grouping {
    DIFF_BY_METHOD, /* the user's that is to blame */
    DIFF_BY_LEAF,
    DIFF_BY_TYPE,
    DIFF_BY_STACK,
};

struct change_options {
    enum diff_grouping by;
    double threshold; /* the least change that counts, as a fraction; negative for the usual one */
};

/* Its frames are the diff's. */
struct change {
    const char *name;         /* by stack, its label's, or NULL */
    struct frame_stack stack; /* only by stack */
    struct estimate estimate; /* in the metric's unit, scaled */
    struct tally tallies[DIFF_SIDES];
    double margin;
    enum verdict verdict;
    const struct frame *line; /* by method: its heaviest on the heavier side, or NULL */
    const char *cause;        /* by method: the innermost method that changed most, or NULL */
};

/* Zero-initialised, it may be deinitialised. */
struct changes {
    VEC(struct change) all; /* the largest first, whatever their verdicts */
    struct change total;
    struct noise_limits limits;
};

/* For a diff that is finished. */
MUST_USE struct error *changes_init(struct changes *changes, struct diff *diff,
                                    const struct diff_metric *metric,
                                    const struct change_options *options);
void changes_deinit(struct changes *changes);
