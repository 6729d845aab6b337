/* Which of a plan's events go through LTTng. EventPipe keeps those that LTTng cannot carry. */
#pragma once

#include "base/map.h"
#include "capture/record/plan.h"

/* Set `plan`, and leave the rest zero. */
struct lttng_choice {
    const struct plan *plan;
    struct map ids;            /* of the runtime's events */
    struct buffer tracepoints; /* for those, separated by commas */
    struct buffer sources;     /* a filter for the events of applications; empty for none */
};

void lttng_choice_deinit(struct lttng_choice *choice);

/* Chooses among a runtime's tracepoints, which are given a line each, and cut up in place. */
MUST_USE struct error *lttng_choose(struct lttng_choice *choice, struct buffer *offered);

bool lttng_carries(const struct lttng_choice *choice, const struct event_type *type);

/* Appends the "NAME=value" settings that have a runtime log those events, and little else. */
MUST_USE struct error *lttng_environment(const struct plan *plan, struct arena *arena,
                                         char **settings, size_t *count);

enum {
    MAX_LTTNG_SETTINGS = 4
};
