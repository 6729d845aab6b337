/*
 * A trace as an analysis sees it.
 *
 * An analysis is shown every event, so that no filter can tear a start from its stop. What several
 * events describe together is counted whole if the filters pick the one that says most about it.
 */
#pragma once

#include "base/units.h"
#include "model/marks.h"
#include "symbols/symbolizer.h"

/* Whoever reads the events owns it, and keeps it up to date. */
struct trace {
    struct dispatcher *events;
    struct catalog *catalog;
    struct symbolizer *symbolizer;
    struct frame_table *frames;
    const struct source_info *info;
    struct period asked; /* by the filters */
    bool is_picked;      /* whether they pick the event under way */
    int64_t latest;      /* the time of that event */
    int64_t earliest;    /* and of the first */
    int64_t start;       /* these two are for trace_duration() */
    struct period rundown;
    struct filter *filter; /* for what no single event describes; NULL if all is picked */
};

/* Call it once, before any analysis subscribes. */
MUST_USE struct error *trace_subscribe(struct trace *trace);

/* How far the recording has come. */
int64_t trace_end(const struct trace *trace);

/* How long the recording has run so far, within the period asked for. At least 1. */
int64_t trace_duration(const struct trace *trace);

/*
 * The error for a trace that has no such `events`. Unless they were enabled, it advises
 * `recorded_with`, which is for reword().
 */
MUST_USE struct error *trace_lacks(const struct trace *trace, const char *events,
                                   enum coverage coverage, const char *recorded_with);

/* A key for maps of what each thread is in the middle of. */
static inline uint64_t thread_key(const struct event *event)
{
    return map_pair(event->process, (uint32_t)event->tid);
}

static inline bool event_has_activity(const struct event *event)
{
    return event->activity && memcmp(event->activity, &(struct guid){0}, sizeof(struct guid)) != 0;
}
