/* A pull iterator over events: a file's reader, a live session, or a merger of several. */
#pragma once

#include "base/observer.h"
#include "model/catalog.h"
#include "model/ignored_types.h"

struct source_options {
    struct catalog *catalog;
    struct observer *observer;
    uint32_t machine;    /* for catalog_intern_process() */
    bool any_order;      /* events may come as they are stored, which needs no buffering */
    bool without_stacks; /* every event may come with NO_STACK */
    bool lends_stacks;   /* a stack may come as `lent_stack`, so that the catalog does not grow */

    /* If set, their events may be left out; but never the earliest or the latest of all. */
    struct ignored_types *ignored;
};

/* The counts and `is_cut` are final once the source has ended. */
struct source_info {
    const char *format; /* "nettrace" */
    uint32_t version;
    uint32_t processors;
    int64_t start_utc;       /* of time 0, in nanoseconds since 1970; 0 if unknown */
    int64_t start_clock;     /* of time 0, on the recording machine's monotonic clock */
    int64_t sample_interval; /* of the CPU sampler, if the file says */
    uint64_t lost_events;
    uint64_t damaged_parts; /* blocks or buffers that were skipped */
    bool is_cut;            /* its end is missing */
    const char *why_empty;  /* if it has no events: the likely causes, in whole sentences */
};

/* Implementations embed it. */
struct source {
    struct error *(*next)(struct source *source, const struct event **event);
    void (*destroy)(struct source *source);
    struct source_info info;
    struct event_span ready; /* `next` may leave further events here, to be given without a call */
};

/*
 * The next event in time order, or NULL at the end. Input that is cut short is no error: it ends
 * after its last whole event, and sets `info.is_cut`.
 */
static inline MUST_USE struct error *source_next(struct source *source, const struct event **event)
{
    if (source->ready.first == source->ready.end)
        return source->next(source, event);
    *event = source->ready.first++;
    return NULL;
}

static inline void source_destroy(struct source *source)
{
    if (source)
        source->destroy(source);
}

/* For CLEANUP. */
static inline void source_cleanup(struct source **source)
{
    source_destroy(*source);
}

static inline bool source_is_complete(const struct source_info *info)
{
    return !info->is_cut && info->lost_events == 0 && info->damaged_parts == 0;
}
