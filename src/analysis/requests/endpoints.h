/* Sums requests by their endpoint, their time by what they were doing, and their calls. */
#pragma once

#include "analysis/durations.h"
#include "analysis/requests/tracker.h"
#include "model/stack_sums.h"

#define SLOW_REQUEST (100 * MILLISECOND)

enum {
    MANY_CALLS = 10,      /* to one target, in one request */
    KEPT_REQUESTS = 1000, /* an endpoint keeps at least this many of its slowest */
};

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

/* What is kept of one request. */
struct kept_request {
    struct period period;
    struct guid activity;
    char *path;
    uint32_t endpoint;
    uint32_t process;
    uint32_t status;
    bool is_finished;
    charge_list charges;
    call_tallies calls;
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
    double running_time;           /* of that */
    VEC(struct kept_request) kept; /* see struct endpoints */
};

/* The calls of one endpoint to one target. */
struct dependency {
    uint32_t endpoint;
    enum call_kind kind;
    const char *target;
    uint64_t count;
    uint64_t failed;
    double time;
    int64_t longest;
    double stuck_time; /* in the stuck requests that still wait for it */

    /* The rest is of the finished requests that call it. */
    uint64_t finished_count;
    double busy_time;
    duration_list busy_times; /* one for each request, like the next */
    duration_list counts;

    /* And these of those that make MANY_CALLS. */
    double repeating_time;         /* in the calls */
    double repeating_span;         /* from the first to the last */
    double repeating_request_time; /* all of it */
};

/* What a cause's key is grouped by. Its stack is a site. */
enum {
    CAUSE_ENDPOINT,
    CAUSE_CLASS,
    CAUSE_STATE,
};

/* Zero-initialised, it is empty. */
struct causes {
    struct stack_sums sums;
    VEC(struct site_vote) inner_sites; /* by row; as in a charge */
};

MUST_USE struct error *causes_add(struct causes *causes, uint32_t endpoint,
                                  enum request_class class, const charge_list *charges);
void causes_deinit(struct causes *causes);

/* Zero-initialised, it is empty. */
struct endpoints {
    bool keeps_all;           /* requests; or else only the slowest of each endpoint's CLASS_SLOW */
    VEC(struct endpoint) all; /* by id */
    struct causes causes;
    VEC(struct dependency) dependencies;
    struct stack_sums call_sites; /* the first group is the place of the dependency */
    struct interner names;
    struct interner dependency_keys;
    call_tallies tallies;
};

void endpoints_deinit(struct endpoints *endpoints);

/* For request_tracker_create(). */
MUST_USE struct error *endpoints_add_request(void *context, const struct request *request);

/* Copies the request that was last added. The caller deinitialises it even if this fails. */
MUST_USE struct error *kept_request_init(struct kept_request *kept, struct endpoints *endpoints,
                                         const struct request *request);
void kept_request_deinit(struct kept_request *kept);

/* After the last request: sorts every list of durations, and kept requests from the slowest. */
void endpoints_sort(struct endpoints *endpoints);

/* NULL if the endpoint never calls it. */
const struct dependency *endpoints_dependency(const struct endpoints *endpoints, uint32_t endpoint,
                                              const char *target);

/* For qsort(). */
int kept_slowest_first(const void *left, const void *right);

/* It needs the durations sorted. */
static inline int64_t endpoint_percentile(const struct endpoint *endpoint, size_t percent)
{
    return durations_percentile(&endpoint->durations, percent);
}
