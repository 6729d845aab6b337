#include "capture/record/mixer.h"

#include "support/test.h"

/* It has the events at `times` up to index `arrived`. */
struct scripted_feed {
    struct feed feed;
    const int64_t *times;
    size_t arrived;
    size_t given;
    bool fails;
    bool was_stopped;
};

static const struct event_type any_type = {.provider = "Test", .name = "Any"};

static void stop(struct feed *feed)
{
    CONTAINER_OF(feed, struct scripted_feed, feed)->was_stopped = true;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct scripted_feed *script = CONTAINER_OF(feed, struct scripted_feed, feed);

    if (script->given == script->arrived)
        return script->fails ? error_new("broken") : AGAIN;
    *event = (struct event){&any_type, script->times[script->given++]};
    return NULL;
}

static void destroy(struct feed *feed)
{
    (void)feed;
}

static struct scripted_feed script_of(const int64_t *times, size_t arrived)
{
    return (struct scripted_feed){{next, stop, destroy, "test", FEED_RUNNING}, times, arrived};
}

static void assert_next_at(struct mixer *mixer, int64_t time)
{
    const struct event *event = mixer_next(mixer);

    assert_int_equal(event ? event->time : -1, time);
}

TEST(events_wait_for_a_quiet_feed_and_late_ones_are_counted)
{
    struct scripted_feed busy = script_of((int64_t[]){10, 30, 50}, 3);
    struct scripted_feed quiet = script_of((int64_t[]){20, 25}, 1);
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(mixer_deinit) struct mixer mixer = {&loop};

    assert_ok(mixer_add(&mixer, &busy.feed));
    assert_ok(mixer_add(&mixer, &quiet.feed));
    assert_next_at(&mixer, 10);
    assert_next_at(&mixer, 20);
    assert_null(mixer_next(&mixer));

    quiet.feed.complete_until = 40;
    assert_next_at(&mixer, 30);
    assert_null(mixer_next(&mixer));

    quiet.arrived = 2;
    assert_ok(loop_turn(&loop, 0));
    assert_next_at(&mixer, 30);
    assert_int_equal(mixer.late_events, 1);
}

TEST(a_feed_that_fails_leaves_the_others_running)
{
    struct scripted_feed sound = script_of((int64_t[]){10}, 1);
    struct scripted_feed broken = script_of(NULL, 0);
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(mixer_deinit) struct mixer mixer = {&loop};

    broken.fails = true;
    assert_ok(mixer_add(&mixer, &broken.feed));
    assert_ok(mixer_add(&mixer, &sound.feed));
    assert_ok(loop_turn(&loop, 0));
    assert_next_at(&mixer, 10);
    assert_true(mixer.info.is_cut);
    assert_false(mixer_has_ended(&mixer));
}

TEST(the_others_wait_for_a_feed_that_stops_first)
{
    struct scripted_feed names = script_of(NULL, 0), agent = script_of(NULL, 0);
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(mixer_deinit) struct mixer mixer = {&loop};

    agent.feed.stops_first = true;
    assert_ok(mixer_add(&mixer, &names.feed));
    assert_ok(mixer_add(&mixer, &agent.feed));
    mixer_stop(&mixer);
    assert_true(agent.was_stopped && !names.was_stopped);
    agent.feed.state = FEED_STOPPED;
    mixer_stop(&mixer);
    assert_true(names.was_stopped);
}

TEST(a_start_fails_only_if_no_feed_records)
{
    struct scripted_feed feeds[] = {script_of(NULL, 0), script_of(NULL, 0), script_of(NULL, 0)};
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(mixer_deinit) struct mixer mixer = {&loop};

    for (size_t i = 0; i < ARRAY_SIZE(feeds); i++)
        feeds[i].feed.state = FEED_CONNECTING;
    assert_ok(mixer_add(&mixer, &feeds[0].feed));
    feeds[0].feed.state = FEED_STOPPED;
    feeds[0].feed.failure_to_start = error_refused("declined");
    assert_fails(mixer_await_start(&mixer), "declined");
    assert_true(mixer_has_ended(&mixer));

    assert_ok(mixer_add(&mixer, &feeds[1].feed));
    assert_ok(mixer_add(&mixer, &feeds[2].feed));
    feeds[1].feed.is_stuck = true;
    feeds[2].feed.state = FEED_RUNNING;
    assert_ok(mixer_await_start(&mixer));
}

RUN_TESTS(cmocka_unit_test(the_others_wait_for_a_feed_that_stops_first),
          cmocka_unit_test(a_start_fails_only_if_no_feed_records),
          cmocka_unit_test(events_wait_for_a_quiet_feed_and_late_ones_are_counted),
          cmocka_unit_test(a_feed_that_fails_leaves_the_others_running))
