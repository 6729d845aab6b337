#include "capture/record/mixer.h"

#include "base/clock.h"
#include "support/test.h"

/* It has the events at `times` up to index `arrived`. */
struct scripted_feed {
    struct feed feed;
    const int64_t *times;
    size_t arrived;
    size_t given;
    bool fails;
    unsigned receipts;
    struct observer *observer;
};

static const struct event_type any_type = {.provider = "Test", .name = "Any"};

static struct error *receive(struct feed *feed)
{
    struct scripted_feed *script = CONTAINER_OF(feed, struct scripted_feed, feed);

    script->receipts++;
    return script->fails ? error_new("broken") : NULL;
}

static struct error *stop(struct feed *feed)
{
    struct observer *observer = CONTAINER_OF(feed, struct scripted_feed, feed)->observer;

    return observer_wait(observer, -1, 0, deadline_after(MILLISECOND), &(bool){false});
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct scripted_feed *script = CONTAINER_OF(feed, struct scripted_feed, feed);

    *event = (struct event){0};
    if (script->given < script->arrived)
        *event = (struct event){&any_type, script->times[script->given++]};
    return NULL;
}

static void destroy(struct feed *feed)
{
    (void)feed;
}

static struct scripted_feed script_of(const int64_t *times, size_t arrived)
{
    return (struct scripted_feed){{receive, next, stop, destroy, "test", -1}, times, arrived};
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
    CLEANUP(mixer_deinit) struct mixer mixer = {0};

    assert_ok(mixer_add(&mixer, &busy.feed));
    assert_ok(mixer_add(&mixer, &quiet.feed));
    assert_next_at(&mixer, 10);
    assert_next_at(&mixer, 20);
    assert_null(mixer_next(&mixer));

    quiet.feed.complete_until = 40;
    assert_next_at(&mixer, 30);
    assert_null(mixer_next(&mixer));

    quiet.arrived = 2;
    assert_ok(mixer_wait(&mixer, -1));
    assert_next_at(&mixer, 30);
    assert_int_equal(mixer.late_events, 1);
}

TEST(a_feed_that_fails_leaves_the_others_running)
{
    struct scripted_feed sound = script_of((int64_t[]){10}, 1);
    struct scripted_feed broken = script_of(NULL, 0);
    CLEANUP(mixer_deinit) struct mixer mixer = {0};

    broken.fails = true;
    assert_ok(mixer_add(&mixer, &broken.feed));
    assert_ok(mixer_add(&mixer, &sound.feed));
    assert_ok(mixer_wait(&mixer, -1));
    assert_next_at(&mixer, 10);
    assert_true(mixer.info.is_cut);
    assert_false(mixer_has_ended(&mixer));
}

TEST(the_others_receive_while_a_feed_waits_to_stop)
{
    struct observer observer = {.cancel_fd = -1};
    struct scripted_feed names = script_of(NULL, 0);
    struct scripted_feed agent = script_of(NULL, 0);
    CLEANUP(mixer_deinit) struct mixer mixer = {&observer};

    agent.observer = &observer;
    agent.feed.waits_to_stop = true;
    assert_ok(mixer_add(&mixer, &names.feed));
    assert_ok(mixer_add(&mixer, &agent.feed));
    mixer_stop(&mixer);
    assert_true(names.receipts > 0);
    assert_int_equal(agent.receipts, 0);
    assert_null(observer.chore);
}

RUN_TESTS(cmocka_unit_test(the_others_receive_while_a_feed_waits_to_stop),
          cmocka_unit_test(events_wait_for_a_quiet_feed_and_late_ones_are_counted),
          cmocka_unit_test(a_feed_that_fails_leaves_the_others_running))
