/* The kinds of continuous profile, and how the daemon asks a tracer for one. */
#pragma once

#include "analysis/profile/metric.h"

/* Sampling goes on for so long after a request, so that a scraper finds no gaps. */
#define DEMAND_LIFETIME (5 * MINUTE)

/* What is sampled. */
enum sampling {
    SAMPLING_CPU,
    SAMPLING_ALLOCATIONS,
    SAMPLING_EXCEPTIONS,
    SAMPLING_LOCKS,
    SAMPLING_COUNT
};

extern const struct metric *const sampling_metrics[SAMPLING_COUNT];

/* What is served, under the name that Go has for it. */
struct profile_kind {
    const char *name;
    enum sampling sampling;
    bool is_of_live_objects;
};

/* It ends with a zeroed entry. */
extern const struct profile_kind profile_kinds[];

/* NULL if there is none. */
const struct profile_kind *profile_kind_find(const char *name);

/* The data of MESSAGE_PROFILE_REQUEST. The response has a descriptor, or else the reason. */
struct profile_request {
    size_t kind;      /* among `profile_kinds` */
    int64_t duration; /* from now; 0 for all that has been sampled */
};
