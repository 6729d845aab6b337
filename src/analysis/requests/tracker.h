/*
 * Follows each request of ASP.NET Core from thread to thread, and notes what its time goes to.
 *
 * A request has an activity id, which flows with its awaits, and a thread tells whenever its id
 * changes. While a thread has the id, that thread's samples are the request's. While none has, the
 * time goes to every await that the request has under way. Its calls have ids that descend from
 * its.
 */
#pragma once

#include "analysis/profile/metric.h"
#include "analysis/requests/calls.h"

enum request_state {
    REQUEST_RUNNING,
    REQUEST_WAITING_FOR_CPU,
    REQUEST_WAITING_FOR_LOCK,
    REQUEST_BLOCKED_ON_TASK,
    REQUEST_BLOCKED,
    REQUEST_AWAITING,
    REQUEST_STATE_COUNT
};

#define NO_SITE UINT32_MAX

/* The site that has most of some time, if one has: the others' time is taken off its lead. */
struct site_vote {
    uint32_t site;
    int64_t lead;
};

static inline void site_vote_add(struct site_vote *vote, struct site_vote added)
{
    if (added.site == NO_SITE)
        return;
    if (vote->site == NO_SITE)
        *vote = added;
    else if (vote->site == added.site)
        vote->lead = MIN(vote->lead + added.lead, LATEST_TIME);
    else if (vote->lead > added.lead)
        vote->lead -= added.lead;
    else
        *vote = (struct site_vote){added.site, added.lead - vote->lead};
}

struct charge {
    uint32_t site;
    enum request_state state;
    int64_t time;
    int64_t until;          /* when it last grew */
    struct site_vote inner; /* of an await: where the awaited method awaits in turn */
};

typedef VEC(struct charge) charge_list;

struct request {
    struct buffer method;
    struct buffer path;
    struct buffer endpoint; /* "GET /orders/{id}" */
    struct guid activity;
    uint64_t tid; /* on which it began */
    uint32_t process;
    uint32_t status; /* 0 if unknown */
    bool is_routed;
    bool has_failed; /* with an exception, or a status of 500 or more */
    bool is_finished;
    int64_t start;
    int64_t end;
    bool is_followed;       /* from thread to thread; otherwise the rest is unknown */
    int64_t idle_time;      /* for which no thread worked for it */
    int64_t last_idle_time; /* up to its end; -1 if a thread had it then */
    charge_list charges;
    call_list calls; /* in the order of their starts; their targets last as long as the tracker */
};

/* Gets the requests that the filters pick, each as it ends, borrowed for the call. */
typedef struct error *request_handler(void *context, const struct request *request);

struct request_tracker;

/* Subscribes to the trace's events. */
MUST_USE struct error *request_tracker_create(struct trace *trace, request_handler *handle,
                                              void *context, struct request_tracker **tracker);
void request_tracker_destroy(struct request_tracker *tracker);

struct call_origin {
    const char *target;
    uint64_t site;
};

/* Each distinct `struct call_origin`, also of the requests that the filters leave out. */
const struct interner *request_tracker_origins(const struct request_tracker *tracker);

/* For what it says of its samples. */
const struct sampler *request_tracker_sampler(const struct request_tracker *tracker);

/* Once all is read, hands over the requests that are still under way. */
MUST_USE struct error *request_tracker_finish(struct request_tracker *tracker);
