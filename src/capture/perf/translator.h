/* Follows each thread through the records, in time order, and tells them as the events of a trace.
 */
#pragma once

#include "capture/perf/records.h"

/* A thread in a pid namespace that ended before we learnt its id there has ours, plus this. */
#define FOREIGN_ID_BASE (1 << 22)

/* Set the first two, and leave the rest zero. */
struct perf_translator {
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

MUST_USE struct error *perf_translator_init(struct perf_translator *translator);
void perf_translator_deinit(struct perf_translator *translator);

/* Leaves the event's type NULL if the record gives none. It is borrowed until the next call. */
MUST_USE struct error *perf_translate(struct perf_translator *translator,
                                      const struct perf_record *record, struct event *event);

/* After the last record, gives an event for each thread that is still waiting; then none. */
MUST_USE struct error *perf_translator_conclude(struct perf_translator *translator, int64_t time,
                                                struct event *event);
