/* Follows each thread through the facts, in time order, and tells them as the events of a trace. */
#pragma once

#include "capture/perf/facts.h"

/* A thread in a pid namespace that ended before we learnt its id there has ours, plus this. */
#define FOREIGN_ID_BASE (1 << 22)

/* Set the first two, and leave the rest zero. */
struct narrator {
    const struct probes *probes;
    struct catalog *catalog;
    const struct event_type *types[OS_EVENT_COUNT];
    VEC(struct followed_thread) threads;
    struct map places;        /* in `threads`, by tid */
    struct map thread_counts; /* by pid */
    struct buffer payload;
    struct stack stack; /* is lent with the event, since few come twice */
    int64_t lost_at;
    uint32_t main_process; /* in the catalog: that of the first thread */
    size_t concluded;
};

MUST_USE struct error *narrator_init(struct narrator *narrator);
void narrator_deinit(struct narrator *narrator);

/* Leaves the event's type NULL if the fact gives none. It is borrowed until the next call. */
MUST_USE struct error *narrator_tell(struct narrator *narrator, const struct fact *fact,
                                     struct event *event);

/* After the last fact, gives an event for each thread that is still waiting; then none. */
MUST_USE struct error *narrator_conclude(struct narrator *narrator, int64_t time,
                                         struct event *event);
