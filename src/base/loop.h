/*
 * The event loop of a live session: descriptors and timers, on one thread.
 *
 * Whatever must go on by itself, such as reading a process's events, is a watcher with a callback.
 * Callbacks never wait. Code that takes one step after another does wait, but only here, where
 * every watcher is served meanwhile.
 */
#pragma once

#include <poll.h>
#include <sys/queue.h>

#include "base/observer.h"
#include "base/vec.h"

#define NO_DEADLINE INT64_MAX

/* Set `callback`, or leave it NULL only to end a turn. Stop it before its memory goes. */
struct watcher {
    void (*callback)(struct watcher *watcher);
    bool is_ready; /* its descriptor was, when it last fired */

    bool is_started;
    struct pollfd wanted;
    int64_t deadline;
    LIST_ENTRY(watcher) link;
};

/* Set `observer`, which may be NULL, and leave the rest zero. */
struct loop {
    struct observer *observer;
    uint64_t turns; /* so far */
    bool is_in_callback;
    LIST_HEAD(, watcher) watchers;
    VEC(struct pollfd) polled;
};

void loop_deinit(struct loop *loop);

/*
 * Has it fire once: when `fd` has one of the events, or clock_monotonic() reaches the deadline. A
 * negative `fd` is never ready. This replaces what it was waiting for.
 */
void watcher_start(struct watcher *watcher, struct loop *loop, int fd, short events,
                   int64_t deadline);
void watcher_stop(struct watcher *watcher);

static inline void timer_start(struct watcher *timer, struct loop *loop, int64_t deadline)
{
    watcher_start(timer, loop, -1, 0, deadline);
}

/*
 * Waits a tenth of a second at most: for a watcher to fire, for the deadline or for a new
 * cancellation. Then it calls those that have fired. The cancellation is left for the caller to
 * see.
 */
MUST_USE struct error *loop_turn(struct loop *loop, int64_t deadline);

/* Takes turns until `fd` has one of the events, or until the deadline. Cancellation is an error. */
MUST_USE struct error *loop_wait(struct loop *loop, int fd, short events, int64_t deadline,
                                 bool *is_ready);

/* The same, for nothing but time. */
MUST_USE struct error *loop_sleep(struct loop *loop, int64_t duration);
