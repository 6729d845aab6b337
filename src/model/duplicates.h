/*
 * Finds the events that several recordings of one process have in common.
 *
 * The runtime writes an event to one session after another, and reads the clock for each. So
 * duplicates differ in time, but no other event of their thread and kind comes between them.
 */
#pragma once

#include "model/event.h"
#include "model/event_kinds.h"

/* Zero-initialised, it has seen nothing. */
struct duplicates {
    struct event_kinds kinds;
    struct interner series_keys;
    VEC(struct duplicate_series) series; /* the events of one kind on one thread */
    struct map last_seen; /* by series and source, the number of the source's latest event */
};

void duplicates_deinit(struct duplicates *duplicates);

/* Whether another source has just given this event. They must come in time order. */
MUST_USE struct error *duplicates_check(struct duplicates *duplicates, const struct event *event,
                                        uint32_t source, int64_t source_start, bool *is_duplicate);
