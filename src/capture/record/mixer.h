/*
 * Merges live feeds into one order of time.
 *
 *     while (!mixer_has_ended(mixer)) {
 *         TRY(loop_turn(loop, NO_DEADLINE));
 *         while ((event = mixer_next(mixer)))
 *             ...
 *     }
 */
#pragma once

#include "base/loop.h"
#include "capture/record/feed.h"

/* Set `loop`, and leave the rest zero. */
struct mixer {
    struct loop *loop;
    struct source_info info;  /* time 0 is the start of the first feed */
    VEC(struct lane) lanes;   /* the feeds that have not ended */
    int64_t latest;           /* the time of the last event given */
    const struct feed *giver; /* of that event */
    uint64_t late_events;     /* came after later ones of another feed, and took their time */
    bool any_order;           /* set it for a lone feed whose events come as they are stored */
    bool is_stopping;
    bool was_abandoned;
    bool has_failed; /* a feed has ended early, and the user has been told why */
};

void mixer_deinit(struct mixer *mixer);

/* Takes over the feed, also when it fails. */
MUST_USE struct error *mixer_add(struct mixer *mixer, struct feed *feed);

/*
 * Waits for the feeds that are starting, but not for a stuck one if another runs. It fails if none
 * of them could start, or at a cancellation before any records.
 */
MUST_USE struct error *mixer_await_start(struct mixer *mixer);

/*
 * The next event, borrowed until the next call, or NULL if it takes another turn of the loop to
 * know it. A feed that fails is reported, and counts as cut.
 */
const struct event *mixer_next(struct mixer *mixer);

/* Asks the feeds to end, the last added first. Call it after each turn from then on. */
void mixer_stop(struct mixer *mixer);

/* The one that was added first, of those that have not ended; or NULL. */
const struct feed *mixer_first_feed(const struct mixer *mixer);

/* Whether it still has the feed, which it destroys as soon as that has ended. */
bool mixer_has_feed(const struct mixer *mixer, const struct feed *feed);

/* Asks one of its feeds to end, while the others go on. */
void mixer_stop_feed(struct mixer *mixer, const struct feed *feed);

/* Ends every feed now, without what is still on its way. */
void mixer_abandon(struct mixer *mixer);

static inline bool mixer_has_ended(const struct mixer *mixer)
{
    return mixer->lanes.count == 0;
}
