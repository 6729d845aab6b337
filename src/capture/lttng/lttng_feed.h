/* The events of an LTTng session, read while it runs. */
#pragma once

#include "capture/lttng/session.h"
#include "capture/lttng/stacks.h"
#include "capture/record/feed.h"

/* The feed keeps it up to date. */
struct lttng_outcome {
    uint64_t lost;
    int64_t stopped_at; /* 0 while the session runs */
};

/* All are borrowed. */
struct lttng_feed_options {
    struct lttng_session *session; /* that has been started */
    struct lttng_stacks *stacks;
    struct lttng_outcome *outcome;
    struct process process;
    struct source_options source;
    const char *kept_directory; /* may be NULL */
    bool is_unmasked;
};

MUST_USE struct error *lttng_feed_create(const struct lttng_feed_options *options,
                                         struct feed **feed);
