#include "session/memory_watch.h"

#include "base/clock.h"

#define SMALLEST_RESERVE (6 * MB)
#define LARGEST_RESERVE (256 * MB)
#define NEGLIGIBLE_GROWTH (4 * MB)

#define FASTEST_GROWTH_PER_MS MB

enum {
    SHORTEST_INTERVAL_MS = 5,
    LONGEST_INTERVAL_MS = 2000
};

static void look(struct watcher *timer)
{
    struct memory_watch *watch = CONTAINER_OF(timer, struct memory_watch, timer);
    struct memory_room room = memory_gauge_read(&watch->gauge);
    uint64_t left = room.bytes + room.swap_bytes;

    if (left < LARGEST_RESERVE)
        process_refresh(&watch->self);
    uint64_t growth = excess(watch->self.private_bytes, watch->bytes_at_start);
    watch->has_tripped =
        growth > MAX(left, NEGLIGIBLE_GROWTH) && left < MAX(growth / 4, SMALLEST_RESERVE);
    if (watch->has_tripped) {
        notify(watch->loop->observer, NOTICE_WARNING,
               "stopping early, since clrlens has grown by %s and %s. Record fewer events, or run "
               "clrlens outside that limit.",
               human_bytes(growth).text, describe_room(room).text);
        return;
    }
    int64_t interval = (int64_t)MIN(left / FASTEST_GROWTH_PER_MS, LONGEST_INTERVAL_MS);
    timer_start(timer, watch->loop,
                deadline_after(MAX(interval, SHORTEST_INTERVAL_MS) * MILLISECOND));
}

void memory_watch_start(struct memory_watch *watch, struct loop *loop)
{
    *watch = (struct memory_watch){.loop = loop, .timer.callback = look};
    pin_set(&watch->pin);
    error_destroy(process_read(getpid(), &watch->self));
    watch->bytes_at_start = watch->self.private_bytes;
    memory_gauge_init(&watch->gauge, getpid());
    timer_start(&watch->timer, loop, 0);
}

void memory_watch_deinit(struct memory_watch *watch)
{
    pin_check(&watch->pin);
    watcher_stop(&watch->timer);
    memory_gauge_deinit(&watch->gauge);
}
