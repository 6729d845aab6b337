#include "formats/nettrace/transcriber.h"

#include "base/units.h"
#include "clr/describe.h"
#include "formats/nettrace/reader.h"
#include "support/test.h"
#include "support/trace_sketch.h"

enum {
    TYPE_COUNT = 30,
    PROCESS_COUNT = 3,
    LARGEST_PAYLOAD = 100000
};

/* A source that makes events up: the same ones for the same seed. */
struct inventor {
    uint64_t seed;
    uint64_t threads;
    struct catalog catalog;
    const struct event_type *types[TYPE_COUNT];
    struct event event;
    uint64_t lost;
    struct guid activity;
    uint8_t payload[LARGEST_PAYLOAD];
};

static struct layout invent_layout(struct inventor *inventor, unsigned depth)
{
    static const struct enumerator names[] = {{1, "One"}, {2, "Two 2"}};
    static const struct enumeration enumeration = {names, ARRAY_SIZE(names), true};
    struct arena *arena = &inventor->catalog.arena;
    uint64_t *seed = &inventor->seed;
    size_t count = random_below(seed, 4);
    struct field *fields = arena_array(arena, count, sizeof(*fields));

    for (size_t i = 0; i < count; i++) {
        fields[i].name = arena_printf(arena, "größe %zu", i);
        fields[i].type = (enum field_type)random_below(seed, FIELD_STRUCT + (depth < 2));
        fields[i].repeat = random_below(seed, 3)
                               ? REPEAT_ONCE
                               : (enum field_repeat)random_below(seed, REPEAT_TO_END + 1);
        fields[i].count = (uint32_t)random_below(seed, 3);
        fields[i].is_hex = random_below(seed, 2);
        fields[i].enumeration = random_below(seed, 3) ? NULL : &enumeration;
        if (fields[i].type == FIELD_STRUCT)
            fields[i].members = invent_layout(inventor, depth + 1);
    }
    return (struct layout){fields, count};
}

static struct inventor *inventor_create(uint64_t seed, uint64_t threads)
{
    struct inventor *inventor = calloc(1, sizeof(*inventor));
    uint32_t process;

    assert_non_null(inventor);
    inventor->seed = seed;
    inventor->threads = threads;
    for (uint32_t i = 0; i < TYPE_COUNT; i++) {
        struct event_type type = {.provider = i < 5 ? CLR_RUNTIME : "App",
                                  .name = "Made",
                                  .id = i + 1,
                                  .version = 1,
                                  .level = 4,
                                  .opcode = i % 3,
                                  .keywords = UINT64_MAX - i,
                                  .is_built_in = true};
        if (!clr_describe(&type))
            type.layout = invent_layout(inventor, 0);
        assert_ok(catalog_add_type(&inventor->catalog, &type, &inventor->types[i]));
    }
    for (uint32_t i = 0; i < PROCESS_COUNT; i++) {
        assert_ok(catalog_intern_process(&inventor->catalog, i == 2, 10 + i % 2, &process));
        inventor->catalog.processes.items[process].name = &"abc"[i];
    }
    return inventor;
}

static void inventor_cleanup(struct inventor **inventor)
{
    catalog_deinit(&(*inventor)->catalog);
    free(*inventor);
}

static const struct event *invent_event(struct inventor *inventor)
{
    uint64_t *seed = &inventor->seed;
    struct event *event = &inventor->event;
    uint64_t addresses[] = {random_below(seed, 50), UINT64_MAX - random_below(seed, 50), 3};

    event->type = inventor->types[random_below(seed, TYPE_COUNT)];
    event->time += (int64_t)random_below(seed, 1000);
    event->tid = random_below(seed, inventor->threads);
    event->process = (uint32_t)random_below(seed, PROCESS_COUNT);
    event->pointer_size = event->process == 1 ? 4 : 8;
    event->cpu = (uint32_t)random_below(seed, 3) - 1;
    event->size = (uint32_t)random_below(seed, random_below(seed, 500) ? 40 : LARGEST_PAYLOAD);
    event->payload = inventor->payload;
    inventor->payload[random_below(seed, 40)] = (uint8_t)random_below(seed, 4);
    inventor->activity.bytes[0] = (uint8_t)('a' + random_below(seed, 20));
    event->activity = random_below(seed, 2) ? &inventor->activity : NULL;
    event->related_activity = random_below(seed, 4) ? NULL : &inventor->activity;
    assert_ok(catalog_intern_stack(
        &inventor->catalog, (struct stack){addresses, random_below(seed, 4)}, &event->stack));
    return event;
}

static void write_invented(struct inventor *inventor, size_t count, const struct source_info *info,
                           struct buffer *out)
{
    CLEANUP(transcriber_deinit) struct transcriber transcriber = {0};
    uint64_t seed = 7;

    assert_ok(transcriber_init(&transcriber, out, &inventor->catalog, info, 10));
    for (size_t i = 0; i < count; i++) {
        struct event event = *invent_event(inventor);
        assert_ok(transcribe(&transcriber, &event));
        if (random_below(&seed, 200) == 0)
            nettrace_writer_flush(transcriber.writer);
        if (random_below(&seed, 2000) > 0 && i + 1 < count)
            continue;
        uint64_t lost = 1 + random_below(&seed, i % 2 ? 10 : UINT64_C(1) << 33);
        event.type = &events_lost;
        event.payload = (const uint8_t *)&lost;
        event.size = sizeof(lost);
        assert_ok(transcribe(&transcriber, &event));
        inventor->lost += lost;
    }
    assert_ok(transcriber_finish(&transcriber, info));
}

static void describe_fully(struct buffer *text, const struct catalog *catalog,
                           const struct event *event)
{
    const struct event_type *type = event->type;
    struct event shortened = *event;

    shortened.size = MIN(event->size, 64);
    describe_event(text, catalog, &shortened);
    buffer_printf(text, "%s %s %u %u %u %u %llx %u %u",
                  catalog->processes.items[event->process].name, type->provider, type->id,
                  type->version, type->level, type->opcode, (unsigned long long)type->keywords,
                  event->cpu, event->size);
}

static void assert_same_event(struct inventor *inventor, const struct catalog *catalog,
                              const struct event *event)
{
    CLEANUP(buffer_deinit) struct buffer written = {0};
    CLEANUP(buffer_deinit) struct buffer read = {0};

    describe_fully(&written, &inventor->catalog, invent_event(inventor));
    describe_fully(&read, catalog, event);
    assert_string_equal(buffer_string(&read), buffer_string(&written));
    assert_memory_equal(event->payload, inventor->payload, event->size);
}

static void check_round_trip(uint64_t seed, uint64_t threads, size_t count)
{
    CLEANUP(inventor_cleanup) struct inventor *first = inventor_create(seed, threads);
    CLEANUP(inventor_cleanup) struct inventor *again = inventor_create(seed, threads);
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    struct source_info info = {.processors = 3,
                               .start_utc = (int64_t)random_below(&seed, INT64_MAX / 2),
                               .start_clock = 5 * HOUR + 1,
                               .is_cut = seed % 2,
                               .damaged_parts = seed % 3};
    const struct event *event;

    write_invented(first, count, &info, &bytes);
    assert_ok(stream_from_memory(bytes.data, bytes.size, &input.stream));
    assert_ok(nettrace_open(&input, &(struct source_options){&catalog}, &source));
    for (assert_ok(source_next(source, &event)); event; assert_ok(source_next(source, &event))) {
        if (event_is_loss(event)) {
            again->lost += load_u64(event->payload);
        } else {
            assert_same_event(again, &catalog, event);
            count--;
        }
    }
    assert_int_equal(count, 0);
    assert_int_equal(again->lost, first->lost);
    assert_int_equal(source->info.lost_events, first->lost);
    assert_int_equal(source->info.start_utc, info.start_utc);
    assert_int_equal(source->info.start_clock, info.start_clock);
    assert_int_equal(source->info.processors, info.processors);
    assert_int_equal(source->info.is_cut, info.is_cut);
    assert_int_equal(source->info.damaged_parts, info.damaged_parts);
    assert_int_equal(catalog.processes.count, PROCESS_COUNT);
}

TEST(what_is_written_is_read_back)
{
    for (uint64_t seed = 1; seed <= 40; seed++)
        check_round_trip(seed, seed, 300);
}

TEST(also_with_more_threads_than_the_writer_remembers)
{
    check_round_trip(1, 100000, 10000);
}

TEST(a_stack_that_recurs_is_written_once)
{
    enum {
        STACKS = 5000,
        ROUNDS = 10,
        BYTES_AN_EVENT = 5
    };
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct nettrace_writer *writer = nettrace_writer_create(&bytes, &(struct nettrace_header){0});
    uint64_t addresses[20] = {0};
    struct nettrace_event event = {.type = 1, .stack = {addresses, ARRAY_SIZE(addresses)}};

    for (unsigned i = 0; i < ROUNDS * STACKS; i++) {
        addresses[i % STACKS % ARRAY_SIZE(addresses)] = i % STACKS + 1;
        nettrace_write_event(writer, &event);
        memset(addresses, 0, sizeof(addresses));
    }
    nettrace_writer_finish(writer);
    nettrace_writer_destroy(writer);
    assert_in_range(bytes.size, STACKS * sizeof(addresses),
                    STACKS * (sizeof(addresses) + (size_t)ROUNDS * BYTES_AN_EVENT));
}

TEST(what_the_format_cannot_hold_is_raw_or_lost)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};
    static struct field fields[20000];
    static const char payload[1 << BLOCK_SIZE_BITS];
    struct event_type type = {
        .provider = "App", .name = "Wide", .layout = {fields, ARRAY_SIZE(fields)}};
    struct nettrace_writer *writer = nettrace_writer_create(&bytes, &(struct nettrace_header){0});

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        fields[i].name = "Name";
    struct nettrace_event event = {nettrace_define_type(writer, &type), .payload = payload,
                                   .size = 1};
    nettrace_write_event(writer, &event);
    event.size = sizeof(payload);
    nettrace_write_event(writer, &event);
    nettrace_writer_finish(writer);
    nettrace_writer_destroy(writer);
    assert_ok(read_trace(bytes.data, bytes.size, false, &reading));
    assert_string_equal(buffer_string(&reading.text),
                        "0 0/0 Wide {\"RawBytes\":\"00\"}\n0 0/0 EventsLost {\"Count\":1}\n");
}

RUN_TESTS(cmocka_unit_test(what_is_written_is_read_back),
          cmocka_unit_test(also_with_more_threads_than_the_writer_remembers),
          cmocka_unit_test(a_stack_that_recurs_is_written_once),
          cmocka_unit_test(what_the_format_cannot_hold_is_raw_or_lost))
