#include "base/match.h"
#include "support/test.h"
#include "support/trace_sketch.h"

enum {
    EVENT_COUNT = 12,
    EVENTS_IN_BLOCK = 4,
    CORRUPTIONS = 4000
};

/* It ends every event, so the events that are whole in a cut trace can be counted without parsing.
 */
#define LAST_FIELD "\xee\xee\xee\xee"

static const struct {
    uint32_t version;
    bool is_plain;
} encodings[] = {{3, true}, {4, false}, {4, true}, {6, false}, {6, true}};

static struct trace_sketch sample(size_t encoding)
{
    struct trace_sketch sketch = trace_sketch_begin(encodings[encoding].version);

    sketch.is_plain = encodings[encoding].is_plain;
    if (sketch.version >= 6) {
        sketch_type(&sketch, 1, "App", "Tick",
                    BYTES("\2\0"
                          "\4\0\1a\x13\7"
                          "\3\0\1b\xa"
                          "\x29\0\6\x0e" KEY_LAYOUT "\x18"
                          "0 0 1 1 a7 0 0 1 0 0 0 0"));
        sketch_block(&sketch, BLOCK_THREADS, BYTES("\5\0\1\2\5\3\1"));
        sketch_block(&sketch, BLOCK_LABELS,
                     BYTES("\1\0\0\0\1\0\0\0"
                           "\7\1\x81"
                           "the own activity"));
    } else {
        sketch_type(&sketch, 1, "App", "Tick",
                    BYTES("\2\0\0\0"
                          "\3\0\0\0a\0\0\0"
                          "\xa\0\0\0b\0\0\0"
                          "\1\0\0\0\1\1"));
    }
    if (sketch.version >= 4)
        sketch_block(&sketch, BLOCK_STACKS,
                     BYTES("\1\0\0\0\1\0\0\0"
                           "\4\0\0\0\xa\0\0\0"));
    for (uint32_t i = 1; i <= EVENT_COUNT; i++) {
        sketch_event(&sketch, (struct sketched_event){1, i, i, i % 3 == 0, 1, sketch.version >= 4,
                                                      1, BYTES("\1\0\0\0" LAST_FIELD)});
        if (i % EVENTS_IN_BLOCK == 0)
            sketch_end_events(&sketch);
    }
    if (sketch.version >= 4)
        sketch_point(&sketch, EVENT_COUNT, 1, EVENT_COUNT);
    sketch_end(&sketch);
    return sketch;
}

static size_t count_whole_events(const struct trace_sketch *sketch, size_t size)
{
    size_t trailer = sketch->version < 4 ? sizeof(uint32_t) : 0; /* the size of its stack */
    size_t count = 0;

    for (size_t at = 0; at + strlen(LAST_FIELD) + trailer <= size; at++)
        count += memcmp(sketch->bytes.data + at, BYTES(LAST_FIELD)) == 0;
    return count;
}

TEST(a_trace_cut_anywhere_reads_up_to_its_last_whole_event)
{
    for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
        CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = sample(i);
        CLEANUP(trace_reading_deinit) struct trace_reading whole = {0};
        assert_ok(read_trace(sketch.bytes.data, sketch.bytes.size, false, &whole));
        assert_true(source_is_complete(&whole.info));
        assert_int_equal(whole.events, EVENT_COUNT);

        for (size_t size = 0; size < sketch.bytes.size; size++) {
            CLEANUP(trace_reading_deinit) struct trace_reading cut = {0};
            assert_ok(read_trace(sketch.bytes.data, size, size % 2, &cut));
            assert_true(cut.info.is_cut);
            assert_int_equal(cut.info.damaged_parts + cut.info.lost_events, 0);
            assert_int_equal(cut.events, count_whole_events(&sketch, size));
            assert_true(starts_with(buffer_string(&whole.text), buffer_string(&cut.text)));
        }
    }
}

TEST(reading_goes_on_after_a_damaged_block)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = sample(1);
    CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};
    char *first = memmem(sketch.bytes.data, sketch.bytes.size, BYTES("EventBlock"));

    assert_non_null(first);
    memset(first, 0xff, 20);
    assert_ok(read_trace(sketch.bytes.data, sketch.bytes.size, true, &reading));
    assert_int_equal(reading.events, EVENT_COUNT - EVENTS_IN_BLOCK);
    assert_int_equal(reading.info.damaged_parts, 1);
    assert_false(reading.info.is_cut);
}

TEST(zeroes_or_another_trace_after_it_do_not_pass_for_its_end)
{
    for (size_t i = 0; i < 2 * ARRAY_SIZE(encodings); i++) {
        CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = sample(i / 2);
        CLEANUP(trace_sketch_deinit) struct trace_sketch other = sample(i / 2);
        CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};
        if (i % 2) {
            buffer_append(&sketch.bytes, other.bytes.data, other.bytes.size);
        } else {
            sketch.bytes.size--;
            buffer_repeat(&sketch.bytes, 0, 100);
        }
        assert_ok(read_trace(sketch.bytes.data, sketch.bytes.size, true, &reading));
        assert_int_equal(reading.events, EVENT_COUNT);
        assert_int_equal(reading.info.damaged_parts, 1);
    }
}

/* The sanitizers are the judges here. */
TEST(corrupt_bytes_give_events_or_a_word_about_the_header)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    uint64_t seed = 1;

    for (size_t round = 0; round < CORRUPTIONS; round++) {
        CLEANUP(trace_sketch_deinit)
        struct trace_sketch sketch = sample(round % ARRAY_SIZE(encodings));
        CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};
        for (uint64_t left = 1 + random_below(&seed, 4); left > 0; left--) {
            uint64_t pick = random_below(&seed, 2 * ARRAY_SIZE(extremes));
            uint64_t byte = pick < ARRAY_SIZE(extremes) ? extremes[pick] : random_below(&seed, 256);
            sketch.bytes.data[random_below(&seed, sketch.bytes.size)] = (char)byte;
        }
        CLEANUP(error_cleanup)
        struct error *error = read_trace(sketch.bytes.data, sketch.bytes.size, round % 2, &reading);
        assert_true(!error || (error->kind == ERROR_FAILED && reading.events == 0));
    }
}

RUN_TESTS(cmocka_unit_test(a_trace_cut_anywhere_reads_up_to_its_last_whole_event),
          cmocka_unit_test(reading_goes_on_after_a_damaged_block),
          cmocka_unit_test(zeroes_or_another_trace_after_it_do_not_pass_for_its_end),
          cmocka_unit_test(corrupt_bytes_give_events_or_a_word_about_the_header))
