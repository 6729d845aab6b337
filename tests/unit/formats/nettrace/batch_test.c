/* Plain headers make no batches, so the same events in those are the measure. */
#include "formats/nettrace/batch.h"

#include <sys/mman.h>

#include "formats/nettrace/reader.h"
#include "support/test.h"
#include "support/trace_sketch.h"

enum {
    THREADS = 3,
    STACKS = 5000, /* their block is large enough to be leapt */
    RUNS = 60,
    UNDEFINED_TYPE = 9,
};

static const char payloads[BATCH_BYTES + 100] = "Not two of the payloads are alike";

static bool one_in(uint64_t *seed, uint64_t chances)
{
    return random_below(seed, chances) == 0;
}

static void define_all(struct trace_sketch *sketch)
{
    CLEANUP(buffer_deinit) struct buffer stacks = {0};

    sketch_type(sketch, 1, "App", "Common", BYTES("\0\0\0\0"));
    sketch_type(sketch, 200, "App", "Rare", BYTES("\0\0\0\0"));
    sketch_type(sketch, LOW_TYPE_IDS, "App", "High", BYTES("\0\0\0\0"));
    buffer_u32(&stacks, 1);
    buffer_u32(&stacks, STACKS);
    for (uint32_t address = 1; address <= STACKS; address++) {
        buffer_u32(&stacks, sizeof(address));
        buffer_u32(&stacks, address);
    }
    sketch_block(sketch, BLOCK_STACKS, stacks.data, stacks.size);
}

/* Now and then it does one of the things that must end a batch. */
static void vary(struct sketched_event *event, uint64_t *seed)
{
    event->sequence += 1 + one_in(seed, 400);
    event->ticks += random_below(seed, one_in(seed, 400) ? UINT64_C(1) << 32 : 300);
    event->ticks -= one_in(seed, 400) ? 1000 : 0;
    event->is_sorted ^= one_in(seed, 400);
    event->type = one_in(seed, 30)    ? 200
                  : one_in(seed, 400) ? LOW_TYPE_IDS
                  : one_in(seed, 900) ? UNDEFINED_TYPE
                                      : 1;
    if (one_in(seed, 2))
        event->stack = (uint32_t)random_below(seed, STACKS + 100);
    if (one_in(seed, 2))
        event->size = random_below(seed, one_in(seed, 400) ? BATCH_BYTES + 50 : 12);
    event->payload = payloads + random_below(seed, 20);
}

static struct trace_sketch sketch_runs(uint32_t version, bool is_plain, uint64_t seed)
{
    struct trace_sketch sketch = trace_sketch_begin(version);
    struct sketched_event threads[THREADS] = {{1}, {2}, {3}};

    sketch.is_plain = is_plain;
    define_all(&sketch);
    for (unsigned run = 0; run < RUNS; run++) {
        struct sketched_event *event = &threads[random_below(&seed, THREADS)];
        for (uint64_t left = random_below(&seed, UINT64_C(3) * BATCH_EVENTS); left > 0; left--) {
            vary(event, &seed);
            sketch_event(&sketch, *event);
        }
        if (one_in(&seed, 3))
            sketch_end_events(&sketch);
    }
    sketch_end(&sketch);
    return sketch;
}

static void assert_same_readings(struct trace_reading *a, struct trace_reading *b)
{
    assert_true(strcmp(buffer_string(&a->text), buffer_string(&b->text)) == 0);
    assert_int_equal(a->info.lost_events, b->info.lost_events);
    assert_int_equal(a->info.damaged_parts, b->info.damaged_parts);
    assert_int_equal(a->info.is_cut, b->info.is_cut);
}

TEST(batches_read_like_single_rows)
{
    for (unsigned i = 0; i < 8; i++) {
        CLEANUP(trace_sketch_deinit)
        struct trace_sketch plain = sketch_runs(i & 1 ? 4 : 6, true, i + 1);
        CLEANUP(trace_sketch_deinit)
        struct trace_sketch terse = sketch_runs(plain.version, false, i + 1);
        CLEANUP(trace_reading_deinit) struct trace_reading expected = {0}, found = {0};

        assert_ok(read_trace(plain.bytes.data, plain.bytes.size, i & 2, &expected));
        assert_ok(read_trace(terse.bytes.data, terse.bytes.size, i & 2, &found));
        assert_same_readings(&expected, &found);
    }
}

/* Reads from a file, without stacks. Only the rare events and the span of time go into the text. */
static void read_rare(const struct buffer *bytes, bool may_leap, struct ignored_types *ignored,
                      struct trace_reading *reading)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    struct source_options options = {&catalog, .without_stacks = true, .ignored = ignored};
    int64_t earliest = INT64_MAX, latest = INT64_MIN;
    int fd = memfd_create("trace", 0);

    assert_int_equal(pwrite(fd, bytes->data, bytes->size, 0), bytes->size);
    assert_ok(stream_from_fd(fd, &input.stream));
    input.stream->seeks_quickly = may_leap;
    assert_ok(nettrace_open(&input, &options, &source));
    for (const struct event *event;; reading->events++) {
        assert_ok(source_next(source, &event));
        if (!event)
            break;
        earliest = MIN(earliest, event->time);
        latest = MAX(latest, event->time);
        if (strcmp(event->type->name, "Common") != 0)
            describe_event(&reading->text, &catalog, event);
        else if (ignored)
            assert_ok(ignore_type(ignored, event->type));
    }
    buffer_printf(&reading->text, "%lld to %lld", (long long)earliest, (long long)latest);
    reading->info = source->info;
}

TEST(ignored_events_are_counted_and_change_nothing_else)
{
    for (unsigned i = 0; i < 4; i++) {
        CLEANUP(trace_sketch_deinit)
        struct trace_sketch sketch = sketch_runs(i & 1 ? 4 : 6, false, i + 1);
        CLEANUP(ignored_types_deinit) struct ignored_types ignored = {0};
        CLEANUP(trace_reading_deinit) struct trace_reading all = {0}, fewer = {0};

        read_rare(&sketch.bytes, false, NULL, &all);
        read_rare(&sketch.bytes, false, &ignored, &fewer);
        assert_same_readings(&all, &fewer);
        assert_int_equal(fewer.events + ignored.skipped_events, all.events);
        assert_true(ignored.skipped_events > all.events / 10);
    }
}

static void check_leap(const struct buffer *bytes)
{
    CLEANUP(trace_reading_deinit) struct trace_reading read = {0}, leapt = {0};

    read_rare(bytes, false, NULL, &read);
    read_rare(bytes, true, NULL, &leapt);
    assert_same_readings(&read, &leapt);
}

TEST(leaping_over_stacks_misses_no_cut_and_no_damage)
{
    for (uint32_t version = 4; version <= 6; version += 2) {
        CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = trace_sketch_begin(version);
        struct buffer *bytes = &sketch.bytes;

        define_all(&sketch);
        size_t end_of_stacks = bytes->size;
        sketch_event(&sketch, (struct sketched_event){1, 1, .type = 200});
        sketch_end(&sketch);
        check_leap(bytes);
        for (size_t size = end_of_stacks - 2; size <= end_of_stacks + 1; size++)
            check_leap(&(struct buffer){bytes->data, size});
        bytes->data[end_of_stacks - 1] ^= 1;
        check_leap(bytes);
    }
}

RUN_TESTS(cmocka_unit_test(batches_read_like_single_rows),
          cmocka_unit_test(ignored_events_are_counted_and_change_nothing_else),
          cmocka_unit_test(leaping_over_stacks_misses_no_cut_and_no_damage))
