/*
 * One live supply of events, such as a runtime's EventPipe session. It receives by itself, on the
 * loop, and none of these functions waits for events. Only `next` may turn the loop, as the agent's
 * does once to take a snapshot, and only after `stop`.
 */
#pragma once

#include "model/source.h"

enum feed_state {
    FEED_CONNECTING, /* nothing is recorded yet */
    FEED_STARTING,   /* it records, but its process is still busy with that */
    FEED_RUNNING,
    FEED_STOPPING,
    FEED_STOPPED, /* it records no more, but has events to give */
    FEED_ENDED,
};

/* Implementations embed it, and only they change it. */
struct feed {
    /*
     * Fills in the next event, whose time is on the monotonic clock and not before that of the
     * last, and which is borrowed until the next call. Otherwise it gives AGAIN, or fails, or
     * reaches FEED_ENDED.
     */
    struct error *(*next)(struct feed *feed, struct event *event);

    /* Asks it, once, to end. It still gives what is on its way. */
    void (*stop)(struct feed *feed);
    void (*destroy)(struct feed *feed);

    const char *label; /* for messages */
    enum feed_state state;
    bool stops_first;       /* the feeds that were added before it wait for its FEED_STOPPED */
    int64_t start;          /* no event is earlier */
    int64_t complete_until; /* after AGAIN: no event before this is expected */
    bool is_cut;
    uint64_t damaged_parts;

    /* Only for one that begins as FEED_CONNECTING, and fails there by way of FEED_STOPPED. */
    struct error *failure_to_start;
    bool is_stuck; /* its process has been silent for so long that no other should wait for it */
};
