#include "base/loop.h"

#include "base/clock.h"
#include "support/test.h"

struct counter {
    struct watcher watcher;
    unsigned calls;
    struct watcher *stops;
};

static void count(struct watcher *watcher)
{
    struct counter *counter = CONTAINER_OF(watcher, struct counter, watcher);

    counter->calls++;
    if (counter->stops)
        watcher_stop(counter->stops);
}

TEST(a_wait_serves_the_watchers)
{
    CLEANUP(loop_deinit) struct loop loop = {0};
    struct counter reader = {{count}}, timer = {{count}}, late = {{count}};
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "", 1), 1);
    watcher_start(&reader.watcher, &loop, ends[0], POLLIN, NO_DEADLINE);
    timer_start(&timer.watcher, &loop, deadline_after(MILLISECOND));
    timer_start(&late.watcher, &loop, deadline_after(HOUR));
    assert_ok(loop_sleep(&loop, 2 * MILLISECOND));
    assert_true(reader.calls == 1 && reader.watcher.is_ready);
    assert_true(timer.calls == 1 && !timer.watcher.is_ready);
    assert_int_equal(late.calls, 0);
    watcher_stop(&late.watcher);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_callback_may_stop_a_watcher_that_has_fired_too)
{
    CLEANUP(loop_deinit) struct loop loop = {0};
    struct counter one = {{count}}, other = {{count}, .stops = &one.watcher};

    one.stops = &other.watcher;
    timer_start(&one.watcher, &loop, 0);
    timer_start(&other.watcher, &loop, 0);
    assert_ok(loop_turn(&loop, NO_DEADLINE));
    assert_int_equal(one.calls + other.calls, 1);
}

TEST(cancellation_ends_a_wait_but_no_later_turn)
{
    CLEANUP(observer_deinit) struct observer observer;
    CLEANUP(loop_deinit) struct loop loop = {&observer};

    assert_ok(observer_init(&observer, NULL));
    observer_cancel(&observer);
    assert_fails(loop_sleep(&loop, HOUR), "cancelled");
    int64_t deadline = deadline_after(5 * MILLISECOND);
    assert_ok(loop_turn(&loop, deadline));
    assert_true(clock_monotonic() >= deadline);
}

RUN_TESTS(cmocka_unit_test(a_wait_serves_the_watchers),
          cmocka_unit_test(a_callback_may_stop_a_watcher_that_has_fired_too),
          cmocka_unit_test(cancellation_ends_a_wait_but_no_later_turn))
