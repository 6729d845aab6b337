/*
 * Puts events in time order that come in ascending runs, as from a buffer for each thread. Events
 * of equal time keep their order.
 */
#pragma once

#include "base/vec.h"
#include "model/event.h"

/* Beyond this many bytes the earliest events are let go, whatever may still come. */
enum {
    SORTER_LIMIT = 32 << 20
};

/* Zero-initialised, it is empty. */
struct sorter {
    VEC(struct sorted_run) runs; /* a heap, with the earliest first */
    uint64_t started_runs;
    struct held_batch *newest; /* while its run may still grow */
    struct held_batch *given;  /* the caller still reads these */
    struct event *merged;      /* room for events of several runs */
    struct event_chunk *filling;
    struct event_chunk *spares;
    size_t held_bytes;
    int64_t horizon;
    int64_t forced_time; /* of the last event that was let go before its turn */
    bool is_disordered;  /* an earlier one has come since */
};

void sorter_deinit(struct sorter *sorter);

/* Copies the event. `is_earliest` promises that none added later precedes it. */
MUST_USE struct error *sorter_add(struct sorter *sorter, const struct event *event,
                                  bool is_earliest);

/*
 * These two add a batch of events more quickly, and promise nothing. The caller puts up to `count`
 * events into the room, which is NULL for lack of memory, and says how many. They ascend in time,
 * share their activities, and have their payloads in order within one stretch of up to `bytes`.
 */
struct event *sorter_room(struct sorter *sorter, size_t count, size_t bytes);
void sorter_add_batch(struct sorter *sorter, size_t count);

/* The next event whose turn has surely come, or NULL. Take them all before adding another. */
const struct event *sorter_take(struct sorter *sorter);

/* The same for many at once. False if there is none. */
bool sorter_take_span(struct sorter *sorter, struct event_span *span);

/* Makes it the turn of all that are held. */
static inline void sorter_release(struct sorter *sorter)
{
    sorter->horizon = INT64_MAX;
}

/* The same, for those up to this time. */
static inline void sorter_release_until(struct sorter *sorter, int64_t time)
{
    sorter->horizon = time;
}

static inline bool sorter_is_empty(const struct sorter *sorter)
{
    return sorter->runs.count == 0;
}
