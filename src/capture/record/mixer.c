#include "capture/record/mixer.h"

#include <errno.h>

#include "base/clock.h"

#define PAUSE (3 * MILLISECOND)

enum {
    TURN_MILLISECONDS = 100
};

struct lane {
    struct feed *feed;
    struct event head;
    bool has_head;
    bool is_dry; /* the feed has had nothing to give since the last wait */
};

void mixer_deinit(struct mixer *mixer)
{
    mixer_abandon(mixer);
    vec_deinit(&mixer->lanes);
    vec_deinit(&mixer->watched);
}

struct error *mixer_add(struct mixer *mixer, struct feed *feed)
{
    struct error *error = vec_push(&mixer->lanes, (struct lane){.feed = feed});

    if (error) {
        feed->destroy(feed);
    } else if (!mixer->info.start_utc) {
        mixer->info.start_clock = feed->start;
        mixer->info.start_utc = clock_utc() - (clock_monotonic() - feed->start);
        mixer->info.processors = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    }
    return error;
}

/* What the other feeds have to give is still worth having. */
static void end_on_error(struct mixer *mixer, struct feed *feed, struct error *error)
{
    if (LIKELY(!error))
        return;
    /* A failure that knows its remedy is a refusal, not a broken connection. */
    mixer->was_refused |= error->hint != NULL;
    notify_error(
        mixer->observer,
        error_context(error, error->hint ? "%s stops" : "lost touch with %s", feed->label));
    feed->has_ended = feed->is_cut = true;
}

/* A runtime sends each block in a dozen pieces, and waking for each costs more than reading it. */
static void let_data_gather(const struct mixer *mixer)
{
    int64_t now = clock_monotonic();

    vec_for_each (lane, &mixer->lanes) {
        if (now < lane->feed->pressed_until)
            return;
    }
    sleep_for(PAUSE);
}

void mixer_receive(struct mixer *mixer)
{
    vec_for_each (lane, &mixer->lanes) {
        if (!lane->feed->has_ended && lane->feed != mixer->busy)
            end_on_error(mixer, lane->feed, lane->feed->receive(lane->feed));
        lane->is_dry = false;
    }
}

static void receive_meanwhile(struct chore *chore)
{
    mixer_receive(CONTAINER_OF(chore, struct mixer, receiving));
}

void mixer_keep_receiving(struct mixer *mixer, bool is_on)
{
    mixer->receiving.perform = receive_meanwhile;
    if (mixer->observer)
        mixer->observer->chore = is_on ? &mixer->receiving : NULL;
}

struct error *mixer_wait(struct mixer *mixer, int other_fd)
{
    int cancel_fd = mixer->observer ? mixer->observer->cancel_fd : -1;

    let_data_gather(mixer);
    mixer->watched.count = 0;
    TRY(vec_push(&mixer->watched, (struct pollfd){cancel_fd, POLLIN}));
    TRY(vec_push(&mixer->watched, (struct pollfd){other_fd, POLLIN}));
    vec_for_each (lane, &mixer->lanes)
        TRY(vec_push(&mixer->watched, (struct pollfd){lane->feed->fd, POLLIN}));
    if (poll(mixer->watched.items, mixer->watched.count, TURN_MILLISECONDS) < 0 && errno != EINTR)
        return error_os(errno, "cannot wait");

    mixer->is_other_ready = mixer->watched.items[1].revents != 0;
    mixer_receive(mixer);
    return NULL;
}

static bool holds_any_target(const struct mixer *mixer)
{
    vec_for_each (lane, &mixer->lanes) {
        if (lane->feed->holds_target && !lane->feed->has_ended)
            return true;
    }
    return false;
}

struct error *mixer_settle(struct mixer *mixer)
{
    while (holds_any_target(mixer) && !observer_cancelled(mixer->observer))
        TRY(mixer_wait(mixer, -1));
    return NULL;
}

static void retire(struct mixer *mixer, struct lane *lane)
{
    mixer->info.is_cut |= lane->feed->is_cut || !lane->feed->has_ended;
    mixer->info.damaged_parts += lane->feed->damaged_parts;
    lane->feed->destroy(lane->feed);
    *lane = mixer->lanes.items[--mixer->lanes.count];
}

static inline void refill(struct mixer *mixer, struct lane *lane)
{
    struct feed *feed = lane->feed;

    if (lane->has_head || lane->is_dry || feed->has_ended)
        return;
    struct error *error = feed->next(feed, &lane->head);
    lane->has_head = !error && lane->head.type;
    lane->is_dry = !lane->has_head;
    end_on_error(mixer, feed, error);
}

/* The lane with the earliest event, unless a quiet one may yet bring an earlier. */
static struct lane *choose_lane(struct mixer *mixer)
{
    struct lane *earliest = NULL;
    int64_t horizon = INT64_MAX;

    if (LIKELY(mixer->lanes.count == 1)) {
        refill(mixer, mixer->lanes.items);
        if (LIKELY(mixer->lanes.items->has_head))
            return mixer->lanes.items;
    }
    for (size_t i = 0; i < mixer->lanes.count;) {
        struct lane *lane = &mixer->lanes.items[i];
        refill(mixer, lane);
        if (!lane->has_head && lane->feed->has_ended) {
            retire(mixer, lane);
            continue;
        }
        if (!lane->has_head)
            horizon = MIN(horizon, lane->feed->complete_until);
        else if (!earliest || lane->head.time < earliest->head.time)
            earliest = lane;
        i++;
    }
    return earliest && earliest->head.time <= horizon ? earliest : NULL;
}

const struct event *mixer_next(struct mixer *mixer)
{
    struct lane *lane = choose_lane(mixer);

    if (!lane)
        return NULL;
    struct event *event = &lane->head;
    lane->has_head = false;
    event->time -= mixer->info.start_clock;
    if (UNLIKELY(event_is_loss(event)))
        mixer->info.lost_events += load_u64(event->payload);
    if (event->time < mixer->latest && !mixer->any_order) {
        mixer->late_events += !event_is_loss(event);
        event->time = mixer->latest;
    }
    mixer->latest = event->time;
    return event;
}

static void stop_feed(struct mixer *mixer, struct feed *feed)
{
    mixer->busy = feed;
    mixer_keep_receiving(mixer, feed->waits_to_stop);
    end_on_error(mixer, feed, feed->stop(feed));
    mixer_keep_receiving(mixer, false);
    mixer->busy = NULL;
}

void mixer_stop(struct mixer *mixer)
{
    if (TAKE_AND_RESET(mixer->is_stopping, true))
        return;
    /* A feed may wait for its process as it stops. A cancellation is left for the caller to see. */
    error_destroy(mixer_settle(mixer));
    for (size_t i = mixer->lanes.count; i-- > 0;) {
        struct feed *feed = mixer->lanes.items[i].feed;
        if (!feed->has_ended)
            stop_feed(mixer, feed);
    }
}

void mixer_abandon(struct mixer *mixer)
{
    mixer->is_stopping = mixer->was_abandoned = true;
    while (mixer->lanes.count > 0)
        retire(mixer, vec_last(&mixer->lanes));
}
