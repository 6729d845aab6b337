#include "base/loop.h"

#include <assert.h>
#include <errno.h>

#include "base/clock.h"

/* A cancellation that comes just before a turn does not end it. */
#define LONGEST_TURN (100 * MILLISECOND)

void loop_deinit(struct loop *loop)
{
    assert(LIST_EMPTY(&loop->watchers));
    vec_deinit(&loop->polled);
}

void watcher_stop(struct watcher *watcher)
{
    if (!TAKE_AND_RESET(watcher->is_started, false))
        return;
    assert(*watcher->link.le_prev == watcher); /* neither it nor its loop has been moved */
    LIST_REMOVE(watcher, link);
}

void watcher_start(struct watcher *watcher, struct loop *loop, int fd, short events,
                   int64_t deadline)
{
    watcher_stop(watcher);
    watcher->wanted = (struct pollfd){fd, events};
    watcher->deadline = deadline;
    watcher->is_started = true;
    LIST_INSERT_HEAD(&loop->watchers, watcher, link);
}

/* Leaves the outcome for each watcher in `polled`, in the order of the list. */
static struct error *poll_all(struct loop *loop, int64_t deadline)
{
    struct watcher *watcher;

    loop->polled.count = 0;
    LIST_FOREACH (watcher, &loop->watchers, link) {
        TRY(vec_push(&loop->polled, watcher->wanted));
        deadline = MIN(deadline, watcher->deadline);
    }
    if (loop->observer && !observer_cancelled(loop->observer))
        TRY(vec_push(&loop->polled, (struct pollfd){loop->observer->cancel_fd, POLLIN}));

    int64_t now = clock_monotonic(), left = deadline > now ? deadline - now : 0;
    struct timespec timeout = {left / SECOND, left % SECOND};
    if (ppoll(loop->polled.items, loop->polled.count, &timeout, NULL) < 0 && errno != EINTR)
        return error_os(errno, "cannot wait");
    return NULL;
}

struct error *loop_turn(struct loop *loop, int64_t deadline)
{
    LIST_HEAD(, watcher) fired = {0}; /* a callback may stop any of these */

    assert(!loop->is_in_callback);
    TRY(poll_all(loop, MIN(deadline, deadline_after(LONGEST_TURN))));
    loop->turns++;

    int64_t now = clock_monotonic();
    const struct pollfd *outcome = loop->polled.items;
    for (struct watcher *watcher = LIST_FIRST(&loop->watchers), *next; watcher; watcher = next) {
        next = LIST_NEXT(watcher, link);
        watcher->is_ready = outcome++->revents != 0;
        if (watcher->is_ready || now >= watcher->deadline) {
            LIST_REMOVE(watcher, link);
            LIST_INSERT_HEAD(&fired, watcher, link);
        }
    }
    loop->is_in_callback = true;
    for (struct watcher *watcher; (watcher = LIST_FIRST(&fired));) {
        watcher_stop(watcher);
        if (watcher->callback)
            watcher->callback(watcher);
    }
    loop->is_in_callback = false;
    return NULL;
}

struct error *loop_wait(struct loop *loop, int fd, short events, int64_t deadline, bool *is_ready)
{
    CLEANUP(watcher_stop) struct watcher awaited = {0};

    *is_ready = false;
    watcher_start(&awaited, loop, fd, events, deadline);
    while (awaited.is_started)
        TRY(observer_check(loop->observer) ?: loop_turn(loop, deadline));
    *is_ready = awaited.is_ready;
    return observer_check(loop->observer);
}

struct error *loop_sleep(struct loop *loop, int64_t duration)
{
    return loop_wait(loop, -1, 0, deadline_after(duration), &(bool){false});
}
