/* Sums requests by their endpoint, and their time by what they were doing, and where. */
#pragma once

#include "analysis/durations.h"
#include "analysis/requests/tracker.h"
#include "base/intern.h"

#define SLOW_REQUEST (100 * MILLISECOND)

enum request_class {
    CLASS_USUAL,
    CLASS_SLOW,  /* it finished, after SLOW_REQUEST or more */
    CLASS_STUCK, /* it did not, and had been making no progress */
    CLASS_COUNT
};

struct class_total {
    uint64_t count;
    double time;
    int64_t longest;
};

/* Times are summed as doubles, which no trace can overflow. */
struct endpoint {
    uint32_t id;
    const char *name;
    duration_list durations; /* of those that finished */
    struct class_total classes[CLASS_COUNT];
    int64_t longest;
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
        uint32_t class;
        uint32_t state;
        uint32_t place; /* a site, or whatever else the owner of the causes groups by */
    } key;
    double time;
    uint32_t inner; /* as in a charge */
};

struct causes {
    struct interner keys;
    VEC(struct cause) all;
};

MUST_USE struct error *causes_add(struct causes *causes, struct cause added);
const struct cause *causes_find(const struct causes *causes, struct cause_key key);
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

/* It needs the durations sorted. */
static inline int64_t endpoint_percentile(const struct endpoint *endpoint, size_t percent)
{
    return durations_percentile(&endpoint->durations, percent);
}
