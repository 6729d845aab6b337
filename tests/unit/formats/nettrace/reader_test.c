#include "formats/nettrace/reader.h"

#include "base/units.h"
#include "clr/providers.h"
#include "support/test.h"
#include "support/trace_sketch.h"

#define EVENT(sketch, ...) sketch_event(sketch, (struct sketched_event){__VA_ARGS__})
#define SORTED true

/* With the type "Tick", and in format 6 with the threads 1 and 2 under their own ids. */
static struct trace_sketch begin(uint32_t version, bool is_plain)
{
    struct trace_sketch sketch = trace_sketch_begin(version);

    sketch.is_plain |= is_plain;
    sketch_type(&sketch, 1, "App", "Tick", BYTES("\0\0\0\0"));
    if (version >= 6)
        sketch_block(&sketch, BLOCK_THREADS,
                     BYTES("\3\0\1\3\1"
                           "\3\0\2\3\2"));
    return sketch;
}

static void for_each_encoding(void (*check)(struct trace_sketch *))
{
    for (unsigned i = 0; i < 4; i++) {
        CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(i < 2 ? 4 : 6, i % 2);
        check(&sketch);
    }
}

static void check_order(struct trace_sketch *sketch)
{
    EVENT(sketch, 1, 1, 1, SORTED);
    EVENT(sketch, 1, 2, 4);
    EVENT(sketch, 1, 3, 5);
    sketch_end_events(sketch);
    EVENT(sketch, 2, 1, 2, SORTED);
    EVENT(sketch, 2, 2, 4);
    assert_reads_as(sketch,
                    "100 77/1 Tick\n200 77/2 Tick\n400 77/1 Tick\n400 77/2 Tick\n500 77/1 Tick\n");
}

TEST(threads_are_merged_by_time)
{
    for_each_encoding(check_order);
}

static void check_loss(struct trace_sketch *sketch)
{
    EVENT(sketch, 1, 3, 1, SORTED);
    EVENT(sketch, 1, 4, 2);
    EVENT(sketch, 1, 10, 3);
    sketch_point(sketch, 4, 1, 9); /* a lower bound may lag behind */
    sketch_point(sketch, 5, 1, 17);
    sketch_point(sketch, 6, 2, 1000);
    EVENT(sketch, 1, 18, 7, SORTED);
    assert_reads_as(sketch, "100 77/1 EventsLost {\"Count\":2}\n"
                            "100 77/1 Tick\n"
                            "200 77/1 Tick\n"
                            "300 77/1 EventsLost {\"Count\":5}\n"
                            "300 77/1 Tick\n"
                            "500 77/1 EventsLost {\"Count\":7}\n"
                            "600 77/2 EventsLost {\"Count\":1000}\n"
                            "700 77/1 Tick\n");
}

TEST(loss_shows_before_between_and_after_events)
{
    for_each_encoding(check_loss);
}

TEST(a_reused_thread_id_is_no_loss)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(4, false);

    EVENT(&sketch, 1, 1, 1, SORTED);
    EVENT(&sketch, 1, 2, 2);
    EVENT(&sketch, 1, 1, 3, SORTED);
    sketch_point(&sketch, 4, 1, 2); /* the dead thread is still listed */
    assert_reads_as(&sketch, "100 77/1 Tick\n200 77/1 Tick\n300 77/1 Tick\n");
}

TEST(sequence_numbers_wrap_around)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(4, false);
    CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};

    EVENT(&sketch, 1, INT32_MAX, 1);
    EVENT(&sketch, 1, UINT32_MAX, 2);
    EVENT(&sketch, 1, 0, 3);
    EVENT(&sketch, 1, 5, 4);
    sketch_end(&sketch);
    assert_ok(read_trace(sketch.bytes.data, sketch.bytes.size, true, &reading));
    assert_int_equal(reading.events + reading.info.lost_events, (UINT64_C(1) << 32) + 5);
}

static void check_stacks(struct trace_sketch *sketch)
{
    sketch_block(sketch, BLOCK_STACKS,
                 BYTES("\1\0\0\0\2\0\0\0"
                       "\10\0\0\0\xa\0\0\0\xb\0\0\0"
                       "\0\0\0\0"));
    sketch_block(sketch, BLOCK_STACKS,
                 BYTES("\0\0\0\x70\1\0\0\0"
                       "\4\0\0\0\xc\0\0\0"));
    EVENT(sketch, 1, 1, 1, .stack = 1);
    EVENT(sketch, 1, 2, 2, .stack = 2);
    EVENT(sketch, 1, 3, 3, .stack = 0x70000000);
    sketch_point(sketch, 4, 1, 3);
    EVENT(sketch, 1, 4, 5, .stack = 1);
    assert_reads_as(sketch,
                    "100 77/1 Tick @a @b\n200 77/1 Tick\n300 77/1 Tick @c\n500 77/1 Tick\n");
}

TEST(stacks_last_until_a_sequence_point)
{
    for_each_encoding(check_stacks);
}

/* The events are held for sorting until the sequence point, and their stacks must last as long. */
static void check_lent_stacks(struct trace_sketch *sketch)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    struct source_options options = {.catalog = &catalog, .lends_stacks = true};
    const struct event *event;

    for (uint32_t era = 0; era < 3; era++) {
        for (uint32_t id = 1; id <= 2; id++) {
            uint32_t block[] = {id, 1, sizeof(uint32_t), 2 * era + id};
            sketch_block(sketch, BLOCK_STACKS, block, sizeof(block));
            EVENT(sketch, 1, 2 * era + id, 2 * era + id, .stack = id);
        }
        sketch_point(sketch, 2 * era + 2, 1, 2 * era + 2);
    }
    sketch_end(sketch);

    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    assert_ok(stream_from_memory(sketch->bytes.data, sketch->bytes.size, &input.stream));
    assert_ok(nettrace_open(&input, &options, &source));
    for (uint64_t address = 1; address <= 6; address++) {
        assert_ok(source_next(source, &event));
        assert_int_equal(event->lent_stack->depth, 1);
        assert_int_equal(event->lent_stack->addresses[0], address);
    }
    assert_int_equal(interner_count(&catalog.stacks), 0);
}

TEST(lent_stacks_stay_out_of_the_catalog)
{
    for_each_encoding(check_lent_stacks);
}

TEST(netperf_has_types_and_stacks_among_its_events)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(3, true);

    EVENT(&sketch, 5, .ticks = 1, .stack = 0xabc, .payload = BYTES("\1"));
    sketch_end_events(&sketch);
    EVENT(&sketch, 6, .ticks = 2);
    assert_reads_as(&sketch, "100 77/5 Tick {\"RawBytes\":\"01\"} @abc\n200 77/6 Tick\n");
}

TEST(format_6_has_processes_labels_and_removed_threads)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(6, false);

    sketch_block(&sketch, BLOCK_THREADS,
                 BYTES("\x0e\0\7"
                       "\1\2io"
                       "\4\1k\1v"
                       "\2\x58\3\x59"));
    sketch_block(&sketch, BLOCK_LABELS,
                 BYTES("\1\0\0\0\2\0\0\0"
                       "\5\1k\1v"
                       "\6\1n\2"
                       "\4span-id."
                       "\x81"
                       "the own activity"
                       "\x82"
                       "another activity"));
    sketch_block(&sketch, 99, BYTES("of a later minor version"));
    EVENT(&sketch, 7, 1, 1, .labels = 1);
    EVENT(&sketch, 1, 1, 2, .labels = 2);
    sketch_block(&sketch, BLOCK_REMOVED_THREADS, BYTES("\7\4"));
    assert_reads_as(&sketch, "100 88/89 Tick in the own activity\n"
                             "200 77/1 Tick from another activity\n"
                             "200 88/89 EventsLost {\"Count\":3}\n");
}

TEST(a_label_may_change_the_version_and_so_the_layout)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(6, false);

    sketch_type(&sketch, 2, CLR_RUNTIME, "", BYTES("\0\0\0\0"));
    sketch_block(&sketch, BLOCK_LABELS,
                 BYTES("\1\0\0\0\1\0\0\0"
                       "\x8a\1"));
    EVENT(&sketch, 1, 1, 1, .type = 2, .labels = 1, .payload = BYTES("\5\0\0\0\2\0\0\0\11\0"));
    assert_reads_as(&sketch, "100 77/1 GCEnd {\"Count\":5,\"Depth\":2,\"ClrInstanceID\":9}\n");
}

TEST(the_header_gives_the_clocks)
{
    for (uint32_t version = 3; version <= 6; version++) {
        CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(version, false);
        CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};
        assert_ok(read_trace(sketch.bytes.data, sketch.bytes.size, true, &reading));
        assert_string_equal(reading.info.format, version == 3 ? "netperf" : "nettrace");
        assert_int_equal(reading.info.version, version);
        assert_string_equal(human_date(reading.info.start_utc).text, "2024-02-29T12:34:56.789Z");
        assert_int_equal(reading.info.start_clock, SKETCH_START * 100);
    }
}

TEST(other_versions_are_refused_by_number)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch old = trace_sketch_begin(2);
    CLEANUP(trace_sketch_deinit) struct trace_sketch new = trace_sketch_begin(7);
    struct trace_reading reading = {0};

    assert_fails(read_trace(old.bytes.data, old.bytes.size, true, &reading), "netperf format 2");
    assert_fails(read_trace(new.bytes.data, new.bytes.size, true, &reading), "nettrace format 7");
}

/* A socket that has sent some bytes, in small pieces, and fails a read that would wait. */
struct live_stream {
    struct stream stream;
    const struct buffer *sent;
    size_t received;
};

static struct error *live_read(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct live_stream *live = CONTAINER_OF(stream, struct live_stream, stream);

    *size = MIN(MIN(capacity, 3), live->sent->size - live->received);
    memcpy(into, live->sent->data + live->received, *size);
    live->received += *size;
    return *size > 0 ? NULL : error_new("it would wait");
}

static struct error *live_await(struct stream *stream, int64_t timeout, bool *ready)
{
    struct live_stream *live = CONTAINER_OF(stream, struct live_stream, stream);

    assert_true(timeout > 0);
    *ready = live->received < live->sent->size;
    return NULL;
}

static void check_live(struct trace_sketch *sketch, bool any_order)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    struct live_stream live = {{.read = live_read, .await = live_await}, &sketch->bytes};
    CLEANUP(input_deinit) struct input input = {.stream = &live.stream};
    CLEANUP(source_cleanup) struct source *source = NULL;
    const struct event *event;

    assert_ok(
        nettrace_open(&input, &(struct source_options){&catalog, .any_order = any_order}, &source));
    for (uint32_t number = 1; number <= 3; number++) {
        EVENT(sketch, 1, number, number);
        sketch_end_events(sketch);
        assert_ok(source_next(source, &event));
        assert_int_equal(event->time, number * 100);
        assert_fails(source_next(source, &event), "it would wait");
    }
    sketch_end(sketch);
    assert_ok(source_next(source, &event));
    assert_null(event);
    assert_true(source_is_complete(&source->info));
}

TEST(a_live_stream_gives_each_event_without_waiting_for_more)
{
    for (unsigned i = 0; i < 4; i++) {
        CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = begin(i < 2 ? 4 : 6, false);
        check_live(&sketch, i % 2);
    }
}

RUN_TESTS(cmocka_unit_test(threads_are_merged_by_time),
          cmocka_unit_test(loss_shows_before_between_and_after_events),
          cmocka_unit_test(a_reused_thread_id_is_no_loss),
          cmocka_unit_test(sequence_numbers_wrap_around),
          cmocka_unit_test(stacks_last_until_a_sequence_point),
          cmocka_unit_test(lent_stacks_stay_out_of_the_catalog),
          cmocka_unit_test(netperf_has_types_and_stacks_among_its_events),
          cmocka_unit_test(format_6_has_processes_labels_and_removed_threads),
          cmocka_unit_test(a_label_may_change_the_version_and_so_the_layout),
          cmocka_unit_test(the_header_gives_the_clocks),
          cmocka_unit_test(other_versions_are_refused_by_number),
          cmocka_unit_test(a_live_stream_gives_each_event_without_waiting_for_more))
