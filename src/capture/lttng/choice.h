/* Which of a plan's events go through LTTng. EventPipe keeps those that LTTng cannot carry. */
#pragma once

#include "base/map.h"
#include "capture/record/plan.h"

/*
 * From .NET 7 on, a tracepoint that is given a null string kills its process. The events of
 * assembly resolvers often have one, and never go through LTTng. ExceptionThrown has one when the
 * exception has no message, and goes through LTTng only if that risk is taken.
 */

/* Set the first two, and leave the rest zero. */
struct lttng_choice {
    const struct plan *plan;
    bool may_have_throws;
    bool wants_throws;
    struct map ids;            /* of the runtime's events */
    struct buffer tracepoints; /* for those, separated by commas */
    struct buffer sources;     /* a filter for the events of applications; empty for none */
};

void lttng_choice_deinit(struct lttng_choice *choice);

/* Chooses among a runtime's tracepoints, which are given a line each, and cut up in place. */
MUST_USE struct error *lttng_choose(struct lttng_choice *choice, struct buffer *offered);

static inline bool lttng_has_chosen(const struct lttng_choice *choice)
{
    return choice->tracepoints.size > 0 || choice->sources.size > 0;
}

bool lttng_carries(const struct lttng_choice *choice, const struct event_type *type);

/* Appends the "NAME=value" settings that have a runtime log those events, and little else. */
MUST_USE struct error *lttng_environment(const struct plan *plan, struct arena *arena,
                                         char **settings, size_t *count);

enum {
    MAX_LTTNG_SETTINGS = 4,
    ALLOCATION_TICK = 10, /* these two are ids of events */
    EXCEPTION_THROWN = 80,
};
