/* How the time that each endpoint takes has changed, and how often it fails. */
#pragma once

#include "analysis/diff/noise.h"

struct endpoint_change {
    const struct diff_endpoint *endpoint;
    const char *statistic;    /* "median", or the first higher percentile that has changed */
    struct estimate estimate; /* of that, in nanoseconds */
    double margin;
    enum verdict verdict;
    bool has_other_failure_rate; /* which makes it VERDICT_CHANGED too */
};

/* Zero-initialised, it may be deinitialised. */
struct endpoint_changes {
    VEC(struct endpoint_change) all; /* those of both sides, the largest first */
    double drift;
};

/* `threshold` is as in struct change_options. */
MUST_USE struct error *endpoint_changes_init(struct endpoint_changes *changes,
                                             const struct diff *diff, double threshold);
void endpoint_changes_deinit(struct endpoint_changes *changes);

/* Whether so many of the requests went to other endpoints that a mean over all has changed. */
bool endpoint_mix_differs(const struct diff *diff);
