#include "symbols/timeline.h"

#include <string.h>

#include "support/test.h"

static void add(struct timeline *timeline, uint64_t start, uint32_t size, struct sighting sighting)
{
    assert_ok(timeline_add(timeline, start, size, sighting));
}

TEST(ranges_of_every_size_are_found_to_their_edges)
{
    for (uint64_t size = 1; size <= UINT32_MAX; size = size * 2 + 1) {
        CLEANUP(timeline_deinit) struct timeline timeline = {0};
        uint64_t start = 0x7f00fffffffe;

        add(&timeline, start, (uint32_t)size, (struct sighting){5, 1, SIGHTING_PRESENT});
        assert_int_equal(timeline_find(&timeline, start - 1, 0), NO_OCCUPANT);
        assert_int_equal(timeline_find(&timeline, start, 0), 1);
        assert_int_equal(timeline_find(&timeline, start + size - 1, 9), 1);
        assert_int_equal(timeline_find(&timeline, start + size, 9), NO_OCCUPANT);
    }
}

TEST(impossible_ranges_are_ignored)
{
    CLEANUP(timeline_deinit) struct timeline timeline = {0};

    add(&timeline, 0, 0, (struct sighting){0});
    add(&timeline, UINT64_MAX - 1, 16, (struct sighting){0});
    assert_int_equal(timeline_find(&timeline, 0, 0), NO_OCCUPANT);
    assert_int_equal(timeline_find(&timeline, UINT64_MAX, 0), NO_OCCUPANT);
}

TEST(rundowns_that_disagree_leave_the_time_between_in_doubt)
{
    CLEANUP(timeline_deinit) struct timeline timeline = {0};

    add(&timeline, 100, 10, (struct sighting){0, 1, SIGHTING_PRESENT});
    add(&timeline, 104, 10, (struct sighting){9, 2, SIGHTING_PRESENT});
    assert_int_equal(timeline_find(&timeline, 105, 5), NO_OCCUPANT);
    assert_int_equal(timeline_find(&timeline, 105, 9), 2);
}

enum {
    ADDRESSES = 64,
    STRIDE = 300,
    MOMENTS = 400
};

TEST(it_agrees_with_a_record_of_every_moment)
{
    static uint32_t truth[MOMENTS][ADDRESSES]; /* 0 where nothing is */
    uint32_t firsts[MOMENTS];
    uint32_t counts[MOMENTS];
    CLEANUP(timeline_deinit) struct timeline timeline = {0};
    uint64_t seed = 7;

    for (uint32_t now = 1; now < MOMENTS; now++) {
        uint32_t *space = memcpy(truth[now], truth[now - 1], sizeof(truth[now]));
        uint32_t place = (uint32_t)random_below(&seed, ADDRESSES - 8);
        uint32_t who = space[place] ?: now;
        bool arrives = who == now;
        if (arrives) {
            uint64_t wanted = 1 + random_below(&seed, 8);
            for (firsts[who] = place, counts[who] = 0; counts[who] < wanted && !space[place++];)
                counts[who]++;
        }
        for (uint32_t i = 0; i < counts[who]; i++)
            space[firsts[who] + i] = arrives ? who : 0;
        add(&timeline, (uint64_t)firsts[who] * STRIDE, counts[who] * STRIDE,
            (struct sighting){now, who, arrives ? SIGHTING_ARRIVED : SIGHTING_LEFT});
    }
    for (int now = 1; now < MOMENTS; now++) {
        for (uint64_t place = 0; place < ADDRESSES; place++) {
            uint32_t found = timeline_find(&timeline, place * STRIDE, now);
            if (truth[now][place])
                assert_int_equal(found, truth[now][place]);
            if (found != timeline_find(&timeline, place * STRIDE, now - 1)) {
                assert_true(timeline_may_be_reused(&timeline, place * STRIDE));
                assert_true(timeline_epoch(&timeline, now) > timeline_epoch(&timeline, now - 1));
            }
        }
    }
}

enum {
    PLACES = 4,
    PLACE_SIZE = 400, /* so some ranges hang in two buckets */
    LOADS = 50000
};

/* As a service does that compiles an expression for each request. */
TEST(code_of_ever_new_sizes_may_come_and_go)
{
    static struct load {
        uint64_t start;
        uint32_t size;
    } loads[LOADS];
    CLEANUP(timeline_deinit) struct timeline timeline = {0};
    uint64_t seed = 7;

    add(&timeline, 0, 16, (struct sighting){0, LOADS, SIGHTING_ARRIVED});
    for (uint32_t i = 0; i < LOADS; i++) {
        if (i >= PLACES)
            add(&timeline, loads[i - PLACES].start, loads[i - PLACES].size,
                (struct sighting){2 * (int64_t)i, i - PLACES, SIGHTING_LEFT});
        loads[i] = (struct load){16 + i % PLACES * PLACE_SIZE + random_below(&seed, 100),
                                 1 + (uint32_t)random_below(&seed, PLACE_SIZE - 100)};
        add(&timeline, loads[i].start, loads[i].size,
            (struct sighting){2 * (int64_t)i + 1, i, SIGHTING_ARRIVED});
    }
    for (uint32_t i = 0; i < LOADS; i += 7) {
        int64_t arrival = 2 * (int64_t)i + 1, last_moment = 2 * (int64_t)(i + PLACES) - 1;
        assert_int_equal(timeline_find(&timeline, loads[i].start, arrival), i);
        assert_int_equal(timeline_find(&timeline, loads[i].start + loads[i].size - 1, last_moment),
                         i);
        assert_int_equal(timeline_find(&timeline, 0, arrival), LOADS);
    }
}

RUN_TESTS(cmocka_unit_test(ranges_of_every_size_are_found_to_their_edges),
          cmocka_unit_test(impossible_ranges_are_ignored),
          cmocka_unit_test(rundowns_that_disagree_leave_the_time_between_in_doubt),
          cmocka_unit_test(it_agrees_with_a_record_of_every_moment),
          cmocka_unit_test(code_of_ever_new_sizes_may_come_and_go))
