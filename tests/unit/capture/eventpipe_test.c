#include "base/units.h"
#include "capture/eventpipe/request.h"
#include "capture/eventpipe/walk_buffer.h"
#include "support/test.h"

#define ONE "\1\0\0\0"
#define BUFFER_AND_FORMAT "\3\0\0\0" ONE
#define RUNDOWN "\x08\1\0\0\0\0\0\0"
#define PROVIDERS ONE "\x11\0\0\0\0\0\0\x80\5\0\0\0\2\0\0\0P\0\0\0\0\0\0\0"
#define SINCE_5 "\0\0\0\0" BUFFER_AND_FORMAT RUNDOWN "\0" PROVIDERS "\1" ONE "\7\0\0\0"

#define assert_encodes(version, bytes) check_encoding(version, bytes, sizeof(bytes) - 1)

static void check_encoding(unsigned version, const char *bytes, size_t size)
{
    static const uint32_t ids[] = {7};
    static const struct eventpipe_provider provider = {
        "P", 0x8000000000000011, 5, .event_ids = ids, .event_id_count = 1, .only_these_ids = true};
    struct eventpipe_request request = {&provider, 1, 2 * MB + 1, 0x108, .blocking = true};
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    eventpipe_encode(&request, version, &payload);
    assert_int_equal(payload.size, size);
    assert_memory_equal(payload.data, bytes, size);
}

TEST(each_version_of_the_command_has_its_layout)
{
    assert_encodes(1, BUFFER_AND_FORMAT PROVIDERS);
    assert_encodes(2, BUFFER_AND_FORMAT "\1" PROVIDERS);
    assert_encodes(3, BUFFER_AND_FORMAT "\1\0" PROVIDERS);
    assert_encodes(4, BUFFER_AND_FORMAT RUNDOWN "\0" PROVIDERS);
    assert_encodes(5, SINCE_5);
    assert_encodes(6, SINCE_5 ONE);
}

static uint64_t size_for(struct walk_budget budget)
{
    uint64_t bytes;

    assert_ok(walk_buffer_size(&budget, &bytes));
    return bytes;
}

TEST(the_buffer_follows_the_heap)
{
    struct memory_room plenty = {.bytes = UINT64_MAX};

    assert_int_equal(size_for((struct walk_budget){"it", 100 * MB, .room = plenty}), 216 * MB);
    assert_int_equal(size_for((struct walk_budget){"it", 50 * GB, .room = plenty}), 4 * GB - MB);
    assert_int_equal(size_for((struct walk_budget){"it", 0, .room = plenty}), GB);
}

TEST(a_buffer_that_may_not_fit_is_refused)
{
    struct walk_budget budget = {"it", GB, .room = {800 * MB, 2 * GB}};
    uint64_t bytes;

    assert_fails(walk_buffer_size(&budget, &bytes), "limit of 2.0 GB leaves only 800");
    assert_fails(walk_buffer_size(&budget, &bytes), "A buffer of 700 MB fits");
    assert_int_equal(size_for((struct walk_budget){"it", GB, 700 * MB, budget.room}), 700 * MB);
    assert_int_equal(size_for((struct walk_budget){"it", MB, 2 * GB, budget.room}), 2 * GB);

    budget.is_forced = true;
    assert_int_equal(size_for(budget), 2 * GB + 16 * MB);
    budget.is_forced = false;
    budget.can_block = true;
    assert_int_equal(size_for(budget), 350 * MB);
}

RUN_TESTS(cmocka_unit_test(each_version_of_the_command_has_its_layout),
          cmocka_unit_test(the_buffer_follows_the_heap),
          cmocka_unit_test(a_buffer_that_may_not_fit_is_refused))
