/* The events of two sessions of one runtime, in one order of time. */
#pragma once

#include "capture/record/session_reader.h"

/* Set the readers, and leave the rest zero. */
struct session_pair {
    struct paired_session {
        struct session_reader *reader;
        const struct event *head;
        bool has_ended;
    } sessions[2];
    struct event event;
};

/*
 * As session_reader_next(), with the times of the first session, which must be open, and whose time
 * 0 is `time_zero` on our clock. One that is quiet holds the other back by GREATEST_DELAY.
 */
MUST_USE struct error *session_pair_next(struct session_pair *pair, int64_t time_zero,
                                         const struct event **event);
