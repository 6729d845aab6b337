/* Sums requests by their endpoint, and their time by what they were doing, and where. */
#pragma once

#include "analysis/durations.h"
#include "analysis/requests/tracker.h"
#include "base/intern.h"

/* Times are summed as doubles, which no trace can overflow. */
struct endpoint {
    uint32_t id;
    const char *name;
    duration_list durations;
    uint64_t failed;
    uint64_t unfinished;
    double time;
    double followed_time;
    double idle_time;
    double sampled_time;
    double running_time; /* of that */
};

struct cause {
    struct cause_key {
        uint32_t endpoint;
        uint32_t state;
        uint32_t place; /* a site, or whatever else the owner of the causes groups by */
    } key;
    double time;
};

struct causes {
    struct interner keys;
    VEC(struct cause) all;
};

MUST_USE struct error *causes_add(struct causes *causes, struct cause_key key, double time);
void causes_deinit(struct causes *causes);

/* Zero-initialised, it is empty. */
struct endpoints {
    VEC(struct endpoint) all; /* by id */
    struct causes causes;     /* by site */
    struct interner names;
    struct buffer text;
};

void endpoints_deinit(struct endpoints *endpoints);

/* For request_tracker_create(). */
MUST_USE struct error *endpoints_add_request(void *context, const struct request *request);

/* These two need each endpoint's durations sorted. NULL means that none is slow. */
const struct endpoint *endpoints_slowest(const struct endpoints *endpoints);

static inline int64_t endpoint_percentile(const struct endpoint *endpoint, size_t percent)
{
    return durations_percentile(&endpoint->durations, percent);
}
