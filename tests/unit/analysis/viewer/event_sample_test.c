#include "support/test.h"

#include "analysis/viewer/event_sample.h"

enum {
    COMMON,
    RARE,
    EVENTS = 200000,
    ODD_ONE = 123457, /* a common event at a site of its own */
};

static void offer_all(struct event_sample *sample)
{
    uint64_t noise = 1;

    for (int64_t time = 0; time < EVENTS; time++) {
        noise = noise * UINT64_C(6364136223846793005) + 1442695040888963407;
        struct event event = {.time = time, .size = sizeof(noise), .payload = (uint8_t *)&noise};
        assert_ok(event_sample_offer(sample, &event, time % 1000 == 999 ? RARE : COMMON,
                                     time == ODD_ONE));
    }
}

TEST(common_events_crowd_out_no_rare_ones)
{
    CLEANUP(event_sample_deinit) struct event_sample sample = {.budget = 1 << 20};
    double even = 0, odd = 0;
    bool has_odd_one = false;

    offer_all(&sample);
    assert_true(sample.loose_cost + sample.pinned_cost <= sample.budget);
    assert_int_equal(sample.strata.items[RARE].kept.count, EVENTS / 1000);
    vec_for_each (kept, &sample.strata.items[COMMON].kept) {
        *(kept->event.time % 2 ? &odd : &even) += event_sample_weight(&sample, kept);
        has_odd_one |= kept->event.time == ODD_ONE;
    }
    assert_true(has_odd_one);
    assert_int_equal((uint64_t)(even + odd + 0.5), EVENTS - EVENTS / 1000);
    assert_in_range((uint64_t)even, EVENTS * 45 / 100, EVENTS * 55 / 100);
}

TEST(payloads_that_do_not_deflate_are_thinned_further)
{
    CLEANUP(event_sample_deinit) struct event_sample sample = {.budget = 1 << 20};

    offer_all(&sample);
    assert_ok(event_sample_squeeze(&sample, 8000));
    assert_in_range(sample.strata.items[COMMON].kept.count, 200, 1000);
    assert_int_equal(sample.strata.items[RARE].kept.count, EVENTS / 1000);
}

RUN_TESTS(cmocka_unit_test(common_events_crowd_out_no_rare_ones),
          cmocka_unit_test(payloads_that_do_not_deflate_are_thinned_further))
