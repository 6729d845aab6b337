#include "capture/record/mixer.h"

#include <string.h>

#include "base/clock.h"

struct lane {
    struct feed *feed;
    struct event head;
    bool has_head;
    bool has_ended;
    bool is_awaited; /* by mixer_await_start() */
    bool was_stopped;
    uint64_t next_turn; /* of the loop; before it the feed has nothing to give */
};

void mixer_deinit(struct mixer *mixer)
{
    mixer_abandon(mixer);
    vec_deinit(&mixer->lanes);
}

struct error *mixer_add(struct mixer *mixer, struct feed *feed)
{
    struct error *error =
        vec_push(&mixer->lanes, (struct lane){feed, .is_awaited = feed->state == FEED_CONNECTING});

    if (error) {
        feed->destroy(feed);
    } else if (!mixer->info.start_utc) {
        mixer->info.start_clock = feed->start;
        mixer->info.start_utc = clock_utc() - (clock_monotonic() - feed->start);
        mixer->info.processors = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    }
    return error;
}

static void retire(struct mixer *mixer, struct lane *lane)
{
    mixer->info.is_cut |= lane->feed->is_cut || lane->feed->state != FEED_ENDED;
    mixer->info.damaged_parts += lane->feed->damaged_parts;
    lane->feed->destroy(lane->feed);
    memmove(lane, lane + 1, (size_t)(vec_last(&mixer->lanes) - lane) * sizeof(*lane));
    mixer->lanes.count--;
}

struct start_progress {
    size_t recording;
    size_t working; /* on their start */
    size_t stuck;
    struct lane *failed;
};

static struct start_progress survey_start(const struct mixer *mixer)
{
    struct start_progress progress = {0};

    vec_for_each (lane, &mixer->lanes) {
        const struct feed *feed = lane->feed;
        if (!lane->is_awaited)
            continue;
        if (feed->failure_to_start)
            progress.failed = progress.failed ?: lane;
        else if (feed->state > FEED_CONNECTING)
            progress.recording++;
        if (feed->state < FEED_RUNNING)
            ++*(feed->is_stuck ? &progress.stuck : &progress.working);
    }
    return progress;
}

struct error *mixer_await_start(struct mixer *mixer)
{
    struct start_progress progress;
    struct error *error = NULL;

    while (progress = survey_start(mixer),
           progress.working > 0 || (progress.stuck > 0 && progress.recording == 0)) {
        if (observer_cancelled(mixer->loop->observer))
            break;
        TRY(loop_turn(mixer->loop, NO_DEADLINE));
    }
    vec_for_each (lane, &mixer->lanes)
        lane->is_awaited = false;
    if (progress.recording > 0 || (error = observer_check(mixer->loop->observer)) ||
        !progress.failed)
        return error;
    error = TAKE(progress.failed->feed->failure_to_start);
    retire(mixer, progress.failed);
    return error;
}

/* What the other feeds have to give is still worth having. */
static void report_failure(struct mixer *mixer, struct feed *feed, struct error *error)
{
    bool is_lost = error->kind == ERROR_GONE || error->kind == ERROR_TIMEOUT;

    if (error != feed->failure_to_start)
        error = error_context(error, is_lost ? "lost touch with %s" : "%s stops", feed->label);
    feed->failure_to_start = NULL;
    notify_error(mixer->loop->observer, error);
    mixer->has_failed = mixer->info.is_cut = true;
}

static inline void refill(struct mixer *mixer, struct lane *lane)
{
    struct feed *feed = lane->feed;

    if (lane->has_head || lane->has_ended || mixer->loop->turns < lane->next_turn)
        return;
    struct error *error = feed->failure_to_start ?: feed->next(feed, &lane->head);
    if (error == AGAIN) {
        lane->next_turn = mixer->loop->turns + 1;
        return;
    }
    lane->has_ended = error || feed->state == FEED_ENDED;
    lane->has_head = !lane->has_ended;
    if (UNLIKELY(error))
        report_failure(mixer, feed, error);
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
        if (lane->has_ended) {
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
    mixer->giver = lane->feed;
    return event;
}

const struct feed *mixer_first_feed(const struct mixer *mixer)
{
    return mixer->lanes.count > 0 ? mixer->lanes.items->feed : NULL;
}

bool mixer_has_feed(const struct mixer *mixer, const struct feed *feed)
{
    vec_for_each (lane, &mixer->lanes) {
        if (lane->feed == feed)
            return true;
    }
    return false;
}

static void stop_lane(struct lane *lane)
{
    if (!lane->has_ended && !TAKE_AND_RESET(lane->was_stopped, true))
        lane->feed->stop(lane->feed);
}

void mixer_stop_feed(struct mixer *mixer, const struct feed *feed)
{
    vec_for_each (lane, &mixer->lanes) {
        if (lane->feed == feed)
            stop_lane(lane);
    }
}

void mixer_stop(struct mixer *mixer)
{
    mixer->is_stopping = true;
    for (size_t i = mixer->lanes.count; i-- > 0;) {
        struct lane *lane = &mixer->lanes.items[i];
        stop_lane(lane);
        if (!lane->has_ended && lane->feed->stops_first && lane->feed->state < FEED_STOPPED)
            return;
    }
}

void mixer_abandon(struct mixer *mixer)
{
    mixer->is_stopping = mixer->was_abandoned = true;
    while (mixer->lanes.count > 0)
        retire(mixer, vec_last(&mixer->lanes));
}
