/*
 * Merges live feeds into one order of time.
 *
 *     while (!mixer_has_ended(mixer)) {
 *         TRY(mixer_wait(mixer, -1));
 *         while ((event = mixer_next(mixer)))
 *             ...
 *     }
 */
#pragma once

#include "capture/record/feed.h"

/* Set `observer`, and leave the rest zero. */
struct mixer {
    struct observer *observer;
    struct source_info info; /* time 0 is the start of the first feed */
    VEC(struct lane) lanes;  /* the feeds that have not ended */
    VEC(struct pollfd) watched;
    int64_t latest;       /* the time of the last event given */
    uint64_t late_events; /* came after later ones of another feed, and took their time */
    bool any_order;       /* set it for a lone feed whose events come as they are stored */
    bool is_stopping;
    bool was_abandoned;
    bool was_refused;    /* a feed has ended early, and the user has been told why */
    bool is_other_ready; /* `other_fd`, after the last wait */
    struct chore receiving;
    const struct feed *busy; /* it is inside its `stop` */
};

void mixer_deinit(struct mixer *mixer);

/* Takes over the feed, also when it fails. */
MUST_USE struct error *mixer_add(struct mixer *mixer, struct feed *feed);

/*
 * Waits a tenth of a second at most: for a feed, for `other_fd` unless it is negative, or for a
 * cancellation, which it leaves to the caller. A feed that fails is reported, and counts as cut.
 */
MUST_USE struct error *mixer_wait(struct mixer *mixer, int other_fd);

/* Lets every feed take in what has arrived, for a caller who waits for something else. */
void mixer_receive(struct mixer *mixer);

/*
 * While it is on, the feeds also receive during every observer_wait(). A process that exits does
 * nothing else until its rundown has been read, so to wait for it without reading would be for
 * ever.
 */
void mixer_keep_receiving(struct mixer *mixer, bool is_on);

/* Receives until no feed holds its target, or until a cancellation. */
MUST_USE struct error *mixer_settle(struct mixer *mixer);

/* The next event, borrowed until the next call, or NULL if it takes another wait to know it. */
const struct event *mixer_next(struct mixer *mixer);

/* Asks every feed to end, the last added first. */
void mixer_stop(struct mixer *mixer);

/* Ends every feed now, without what is still on its way. */
void mixer_abandon(struct mixer *mixer);

static inline bool mixer_has_ended(const struct mixer *mixer)
{
    return mixer->lanes.count == 0;
}
