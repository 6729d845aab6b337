#include "model/widen.h"

#include "clr/describe.h"
#include "model/payload.h"
#include "model/value_key.h"
#include "support/test.h"

static void assert_same_fields(const struct event *narrow, const struct event *wide)
{
    CLEANUP(payload_decoder_deinit) struct payload_decoder first = {0};
    CLEANUP(payload_decoder_deinit) struct payload_decoder second = {0};
    struct value before, after;

    assert_ok(payload_decode(&first, narrow, &before));
    assert_ok(payload_decode(&second, wide, &after));
    assert_int_equal(value_compare(&before, &after), 0);
}

/* Every size is tried, so some payloads fit their layout and most do not. */
TEST(every_runtime_event_reads_the_same_when_widened)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct clr_event_iterator iterator = {0};
    uint64_t seed = 1;
    size_t grown = 0;
    uint8_t payload[160];

    for (struct event_type type; clr_next_event(&iterator, &type);) {
        for (size_t i = 0; i < sizeof(payload); i++)
            payload[i] = random_below(&seed, 6) ? 0 : (uint8_t)random_below(&seed, 3);
        for (uint32_t size = 0; size <= sizeof(payload); size++) {
            struct event narrow = {&type, .size = size, .payload = payload, .pointer_size = 4};
            struct event wide = narrow;
            assert_ok(widen_pointers(&wide, &storage));
            assert_same_fields(&narrow, &wide);
            grown += wide.size > size;
        }
    }
    assert_true(grown > 50);
}

TEST(an_aligned_member_of_an_array_gets_its_padding)
{
    static const struct field members[] = {{"Small", FIELD_U8},
                                           {"Large", FIELD_SIZE, .is_aligned = true}};
    static const struct field items = {"Items", FIELD_STRUCT, REPEAT_COUNTED,
                                       .members = {members, 2}};
    static const struct event_type type = {.layout = {&items, 1}};
    static const uint8_t narrow[] = {1, 0, 5, 0, 0, 0, 1, 2, 3, 4};
    static const uint8_t wide[] = {1, 0, 5, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 0, 0, 0, 0};
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct event event = {&type, .size = sizeof(narrow), .payload = narrow, .pointer_size = 4};

    assert_ok(widen_pointers(&event, &storage));
    assert_int_equal(event.size, sizeof(wide));
    assert_memory_equal(event.payload, wide, sizeof(wide));
}

RUN_TESTS(cmocka_unit_test(every_runtime_event_reads_the_same_when_widened),
          cmocka_unit_test(an_aligned_member_of_an_array_gets_its_padding))
