/*
 * One live supply of events, such as a runtime's EventPipe session. A mixer waits for many at
 * once, so none of these functions may block.
 */
#pragma once

#include "model/source.h"

/* Implementations embed it. */
struct feed {
    /* Takes in what has arrived. It is called at least ten times a second, and may move `fd`. */
    struct error *(*receive)(struct feed *feed);

    /*
     * Fills in the next event, whose time is on the monotonic clock and not before that of the
     * last. It is borrowed until the next call. With nothing to give, `type` is NULL.
     */
    struct error *(*next)(struct feed *feed, struct event *event);

    /* Asks it to end. It still gives what is on its way. */
    struct error *(*stop)(struct feed *feed);
    void (*destroy)(struct feed *feed);

    const char *label;      /* for messages */
    int fd;                 /* readable when there is something to receive; negative for never */
    int64_t start;          /* no event is earlier */
    int64_t complete_until; /* when it has nothing to give: no event before this is expected */
    int64_t pressed_until;  /* it fell behind lately, and until then wants no pause between turns */
    bool has_ended;         /* and has given its last event */
    bool is_cut;
    bool holds_target;  /* its process heeds no command, of any tool, until more is received */
    bool waits_to_stop; /* its `stop` waits, through the observer, and the others go on meanwhile */
    uint64_t damaged_parts;
};
