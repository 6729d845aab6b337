/* Traces or a heap as one call tree, by any metric. */
#pragma once

#include "analysis/profile/metric.h"
#include "jobs/trace_input.h"

/* The one metric that does not come from samples. */
#define HEAP_METRIC "heap"

/* What a profile's weights are of, and how far they can be trusted. Whatever is unknown is 0. */
struct profile_origin {
    const char *metric;
    const char *caveat;
    int64_t start_utc;
    int64_t duration;
    uint64_t period; /* the mean weight of a sample */
    bool is_approximate;
    bool is_faulty; /* its caveat says that it is known to be wrong */
};

/* Its tree borrows the input's frames. */
struct summed_profile {
    struct call_tree tree;
    struct profile_origin origin;
};

enum profile_detail {
    BY_METHOD,
    BY_LINE
};

/* For an input whose files are identified. A `metric` of NULL stands for the first that it has. */
bool profile_is_of_heap(const struct trace_input *input, const char *metric);

/* Reads such an input. The caller deinitialises the tree even if this fails. */
MUST_USE struct error *profile_read(struct trace_input *input,
                                    const struct trace_settings *settings, const char *metric,
                                    enum profile_detail detail, struct summed_profile *profile);

/* These two are for when the trace has been read. */
struct profile_origin origin_of_samples(const struct sampler *sampler);
MUST_USE struct error *explain_no_samples(const struct sampler *sampler);
