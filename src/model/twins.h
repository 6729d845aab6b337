/*
 * Finds the events that several recordings of one process have in common.
 *
 * The runtime writes an event to one session after another, and reads the clock for each. So twins
 * differ in time, but no other event of their thread and kind comes between them.
 */
#pragma once

#include "base/intern.h"
#include "model/event.h"

/* Zero-initialised, it has seen nothing. */
struct twins {
    struct interner kinds;        /* a provider and a name, whichever source defined the type */
    VEC(uint32_t) kinds_of_types; /* by the type's index, the kind plus one */
    struct interner series_keys;
    VEC(struct series) series; /* the events of one kind on one thread */
    struct map last_seen;      /* by series and source, the number of the source's latest event */
};

void twins_deinit(struct twins *twins);

/* Whether another source has just given this event. They must come in time order. */
MUST_USE struct error *twins_check(struct twins *twins, const struct event *event, uint32_t source,
                                   int64_t source_start, bool *is_twin);
