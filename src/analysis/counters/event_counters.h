/* EventCounters: the older mechanism, in which each EventSource publishes its own. */
#pragma once

#include "analysis/counters/counters.h"
#include "model/dispatch.h"

/* Set both. */
struct event_counters {
    struct counters *counters;
    int64_t interval; /* that was asked for */
};

MUST_USE struct error *event_counters_subscribe(struct event_counters *reader,
                                                struct dispatcher *dispatcher);
