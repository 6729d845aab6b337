#include "model/sorter.h"

#include "support/test.h"

enum {
    EVENT_COUNT = 20000,
    LARGE_PAYLOAD = 200000
};

static uint8_t payload[LARGE_PAYLOAD];

struct taken {
    size_t count;
    int64_t time;
    uint64_t number;
};

/* An event's tid is its number, which its payload and activity repeat. */
static void take(const struct event *event, struct taken *taken)
{
    assert_true(event->time > taken->time ||
                (event->time == taken->time && event->tid > taken->number));
    assert_int_equal(load_u64(event->payload + event->size - sizeof(uint64_t)), event->tid);
    assert_int_equal(load_u64(event->activity->bytes), event->tid);
    assert_null(event->related_activity);
    *taken = (struct taken){taken->count + 1, event->time, event->tid};
}

static void take_all(struct sorter *sorter, struct taken *taken)
{
    for (const struct event *event; (event = sorter_take(sorter));)
        take(event, taken);
}

static void take_spans(struct sorter *sorter, struct taken *taken)
{
    for (struct event_span span; sorter_take_span(sorter, &span);) {
        while (span.first < span.end)
            take(span.first++, taken);
    }
}

static void add(struct sorter *sorter, uint64_t number, int64_t time, uint32_t size,
                bool is_earliest)
{
    struct guid activity = {0};
    struct event event = {
        .time = time, .tid = number, .size = size, .payload = payload, .activity = &activity};

    memcpy(payload + size - sizeof(number), &number, sizeof(number));
    memcpy(activity.bytes, &number, sizeof(number));
    assert_ok(sorter_add(sorter, &event, is_earliest));
}

TEST(events_leave_by_time_and_then_by_arrival)
{
    CLEANUP(sorter_deinit) struct sorter sorter = {0};
    struct taken taken = {0};
    uint64_t seed = 1;
    int64_t earliest = 1;

    for (uint64_t number = 0; number < EVENT_COUNT; number++) {
        bool is_earliest = random_below(&seed, 50) == 0;
        earliest += is_earliest ? (int64_t)random_below(&seed, 60) : 0;
        add(&sorter, number, earliest + (is_earliest ? 0 : (int64_t)random_below(&seed, 100)),
            number % 1000 ? 8 + (uint32_t)random_below(&seed, 100) : LARGE_PAYLOAD, is_earliest);
        take_all(&sorter, &taken);
    }
    assert_in_range(taken.count, EVENT_COUNT - 1000, EVENT_COUNT - 1);
    sorter_release(&sorter);
    take_all(&sorter, &taken);
    assert_int_equal(taken.count, EVENT_COUNT);
}

TEST(spans_keep_that_order_for_few_threads_and_many_and_for_any_times)
{
    static const uint64_t thread_counts[] = {1, 2, 5, 32, 33, 100};
    static const uint64_t steps[] = {2, 1000, LATEST_TIME / 50};
    enum {
        EVENTS_OF_THREAD = 90
    };
    uint64_t seed = 1;

    for (size_t i = 0; i < ARRAY_SIZE(thread_counts) * ARRAY_SIZE(steps); i++) {
        CLEANUP(sorter_deinit) struct sorter sorter = {0};
        struct taken taken = {.time = INT64_MIN};
        uint64_t step = steps[i % ARRAY_SIZE(steps)], number = 0, early_count = 0;
        int64_t horizon = -LATEST_TIME + 20 * (int64_t)step;

        for (uint64_t left = thread_counts[i / ARRAY_SIZE(steps)]; left > 0; left--) {
            for (int64_t count = 0, time = -LATEST_TIME; count < EVENTS_OF_THREAD; count++) {
                time += (int64_t)(step / 2 * random_below(&seed, 3));
                early_count += time <= horizon;
                add(&sorter, number++, time, 8, false);
            }
        }
        sorter_release_until(&sorter, horizon);
        take_spans(&sorter, &taken);
        assert_int_equal(taken.count, early_count);
        sorter_release(&sorter);
        take_spans(&sorter, &taken);
        assert_int_equal(taken.count, number);
    }
}

TEST(memory_is_capped_when_no_promise_comes)
{
    CLEANUP(sorter_deinit) struct sorter sorter = {0};
    struct taken taken = {0};

    for (int64_t time = 1; time < 2 * SORTER_LIMIT / 50000; time++) {
        add(&sorter, 0, time, 50000, false);
        take_all(&sorter, &taken);
        assert_true(sorter.held_bytes <= SORTER_LIMIT);
    }
    assert_true(taken.count > 0);
    assert_false(sorter.is_disordered);
    add(&sorter, 0, taken.time - 1, 8, false);
    assert_true(sorter.is_disordered);
}

RUN_TESTS(cmocka_unit_test(events_leave_by_time_and_then_by_arrival),
          cmocka_unit_test(spans_keep_that_order_for_few_threads_and_many_and_for_any_times),
          cmocka_unit_test(memory_is_capped_when_no_promise_comes))
