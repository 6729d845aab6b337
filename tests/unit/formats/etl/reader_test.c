/* ETL files built in memory. A tick is a microsecond. */
#include <inttypes.h>

#include "formats/etl/buffers.h"
#include "formats/etl/reader.h"
#include "model/payload.h"
#include "support/test.h"

#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})
#define LITERAL(text) text, sizeof(text) - 1

enum {
    PID = 40,
    TID = 44,
    USER = 0x401000
};

#define KERNEL 0x80001000U

static const struct guid runtime = GUID_OF(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
static const struct guid shop = GUID_OF(0x11223344, 0x5566, 0x7788, 0x99aa, 0xbbccddeeff00);
static const struct guid notes = GUID_OF(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);

/* Everything in it is 32-bit, the kernel included. */
struct sketch {
    struct buffer file;
    struct buffer records;
};

static void sketch_deinit(struct sketch *sketch)
{
    buffer_deinit(&sketch->file);
    buffer_deinit(&sketch->records);
}

static void add(struct sketch *sketch, const void *header, size_t header_size, const void *payload,
                size_t size)
{
    buffer_append(&sketch->records, header, header_size);
    buffer_append(&sketch->records, payload, size);
    buffer_repeat(&sketch->records, 0, -size % 8);
}

static void add_kernel(struct sketch *sketch, uint32_t ticks, uint32_t id, const void *payload,
                       size_t size)
{
    add(sketch, WORDS(0xc0010003, id << 16 | (32 + size), TID, PID, ticks, 0, 0, 0), payload, size);
}

/* With a header that names no thread. */
static void add_terse(struct sketch *sketch, uint32_t ticks, uint32_t id, const void *payload,
                      size_t size)
{
    add(sketch, WORDS(0xc0100002, id << 16 | (16 + size), ticks, 0), payload, size);
}

static void add_modern(struct sketch *sketch, uint32_t ticks, const struct guid *provider,
                       uint32_t id, bool is_extended, const void *payload, size_t size)
{
    uint32_t header[20] = {0xc0120000 | (80 + size), is_extended, TID, PID, ticks, [10] = id};

    memcpy(header + 6, provider, sizeof(*provider));
    add(sketch, header, sizeof(header), payload, size);
}

static void end_buffer(struct sketch *sketch)
{
    uint32_t size = BUFFER_HEADER_SIZE + (uint32_t)sketch->records.size;

    buffer_append(&sketch->file, (uint32_t[18]){size, size, [12] = size}, BUFFER_HEADER_SIZE);
    buffer_append(&sketch->file, sketch->records.data, sketch->records.size);
    buffer_clear(&sketch->records);
}

static struct sketch begin_file(uint32_t lost)
{
    const uint32_t session[68] = {
        [3] = 2, [4] = 1, [11] = 4, [12] = lost, [62] = 1000000, [66] = 1};
    struct sketch sketch = {0};

    add_kernel(&sketch, 0, 0, session, sizeof(session));
    end_buffer(&sketch);
    return sketch;
}

static void print_value(struct buffer *text, const struct value *value)
{
    if (value->kind == VALUE_LIST || value->kind == VALUE_RECORD) {
        for (uint32_t i = 0; i < value->count; i++)
            print_value(text, &value->items[i]);
    } else if (value->kind == VALUE_BYTES) {
        buffer_puts(text, " raw");
    } else if (*value_as_text(value)) {
        buffer_printf(text, " %s", value->text);
    } else {
        buffer_printf(text, " %" PRIu64, value->uint);
    }
}

/* A line for each event: its time, pid, name, values and stack. */
static struct error *transcribe_all(struct cursor file, struct buffer *text,
                                    struct source_info *info)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(payload_decoder_deinit) struct payload_decoder decoder = {0};
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    const struct event *event;
    struct value fields;

    TRY(stream_from_memory(file.at, cursor_left(&file), &input.stream));
    TRY(etl_open(&input, NULL, &(struct source_options){&catalog}, &source));
    for (int64_t latest = INT64_MIN;; latest = event->time) {
        TRY(source_next(source, &event));
        *info = source->info;
        if (!event)
            return NULL;
        assert_true(event->time >= latest);
        TRY(payload_decode(&decoder, event, &fields));
        buffer_printf(text, "%" PRId64 " %u %s", event->time / 1000,
                      catalog_pid(&catalog, event->process), event->type->name);
        print_value(text, &fields);
        struct stack stack = catalog_stack(&catalog, event->stack);
        for (size_t i = 0; i < stack.depth; i++)
            buffer_printf(text, " @%" PRIx64, stack.addresses[i]);
        buffer_putc(text, '\n');
    }
}

static struct source_info assert_has(struct sketch *sketch, const char *lines)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct source_info info = {0};

    if (sketch->records.size > 0)
        end_buffer(sketch);
    assert_ok(transcribe_all(cursor_over(sketch->file.data, sketch->file.size), &text, &info));
    if (!strstr(buffer_string(&text), lines))
        fail_msg("expected:\n%s\nin:\n%s", lines, buffer_string(&text));
    return info;
}

static void add_three_buffers(struct sketch *sketch)
{
    for (uint32_t first = 3; first > 0; first--) {
        add_modern(sketch, first, &shop, first, false, WORDS(7));
        add_modern(sketch, first + 3, &shop, first, false, NULL, 0);
        end_buffer(sketch);
    }
}

TEST(buffers_are_merged_by_time_and_loss_comes_last)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(9);

    add_three_buffers(&sketch);
    struct source_info info = assert_has(
        &sketch, "1 40 EventID(1) raw\n2 40 EventID(2) raw\n3 40 EventID(3) raw\n"
                 "4 40 EventID(1)\n5 40 EventID(2)\n6 40 EventID(3)\n6 0 EventsLost 9\n");
    assert_int_equal(info.lost_events, 9);
    assert_false(info.is_cut || info.damaged_parts);
}

TEST(a_damaged_buffer_is_skipped_and_counted)
{
    static const size_t places[] = {1, 2, 3, 50, BUFFER_HEADER_SIZE + 1, BUFFER_HEADER_SIZE + 3};

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);
        size_t start = sketch.file.size;
        add_three_buffers(&sketch);
        sketch.file.data[start + places[i]] ^= 0x44;
        struct source_info info = assert_has(&sketch, "2 40 EventID(2) raw\n4 40 EventID(1)\n5 40");
        assert_int_equal(info.damaged_parts, 1);
        assert_false(info.is_cut);
    }
}

TEST(a_cut_buffer_gives_its_whole_records_and_blank_room_is_no_damage)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_three_buffers(&sketch);
    buffer_repeat(&sketch.file, 0, 500);
    struct source_info info = assert_has(&sketch, "6 40 EventID(3)\n");
    assert_true(source_is_complete(&info));
    sketch.file.size -= 501;
    assert_true(
        assert_has(&sketch, "1 40 EventID(1) raw\n2 40 EventID(2) raw\n3 40 EventID(3) raw\n5")
            .is_cut);
}

static void add_samples(struct sketch *sketch)
{
    const uint32_t sample = KERNEL_ID(15, 46), key = 0x77;

    add_terse(sketch, 10, sample, WORDS(KERNEL, TID, 1));
    add_terse(sketch, 11, KERNEL_ID(24, 32), WORDS(10, 0, PID, TID, KERNEL, KERNEL + 1));
    add_terse(sketch, 20, sample, WORDS(KERNEL, TID, 1));
    add_terse(sketch, 21, KERNEL_ID(24, 32), WORDS(20, 0, PID, TID, KERNEL));
    add_terse(sketch, 22, KERNEL_ID(24, 38), WORDS(20, 0, PID, TID, key));
    add_terse(sketch, 23, KERNEL_ID(24, 35), WORDS(key, USER, USER + 1));
    add_terse(sketch, 30, sample, WORDS(USER + 2, TID, 1));
    add_terse(sketch, 31, KERNEL_ID(24, 38), WORDS(30, 0, PID, TID, key));
    add_terse(sketch, 40, sample, WORDS(USER + 4, TID, 1));
    add_terse(sketch, 50, sample, WORDS(KERNEL, 0, 1));
    add_terse(sketch, 60, KERNEL_ID(5, 4), WORDS(PID, TID));
    add_terse(sketch, 90000000, KERNEL_ID(24, 36), WORDS(key, USER + 2, USER + 3));
}

TEST(kernel_stacks_are_joined_from_halves_and_reused_keys)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_samples(&sketch);
    assert_has(&sketch, "10 40 cpu 1 1000000 0 @80001000 @80001001 @401000 @401001\n"
                        "20 40 cpu 1 1000000 0 @80001000 @401000 @401001\n"
                        "30 40 cpu 1 1000000 0 @401002 @401003\n"
                        "40 40 cpu 1 1000000 0 @401004\n"
                        "50 0 IdleSample");
}

static void add_runtime_events(struct sketch *sketch)
{
    add_modern(sketch, 1, &runtime, 29, false, LITERAL("\5\0\0\0\6\0\0\0\11\0"));
    add_modern(sketch, 2, &shop, 1, false, NULL, 0);
    add_modern(sketch, 3, &runtime, 82, false, WORDS(9, 2, USER, USER + 1));
}

TEST(the_runtimes_stack_goes_to_its_threads_last_runtime_event)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_runtime_events(&sketch);
    assert_has(&sketch, "1 40 FinalizeObject 5 6 9 @401000 @401001\n2 40 EventID(1)\n");
}

static void add_file_open(struct sketch *sketch)
{
    add_kernel(sketch, 5, KERNEL_ID(4, 64), WORDS(0xabc, 1, TID, 0, 0, 0, 'f'));
    add_terse(sketch, 6, KERNEL_ID(24, 32), WORDS(5, 0, PID, TID, USER));
    add_kernel(sketch, 8, KERNEL_ID(4, 76), WORDS(0xabc, 0, 0xc0000034));
}

TEST(an_open_has_the_result_of_its_end_and_the_stack_of_its_start)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_file_open(&sketch);
    assert_has(&sketch, "8 40 FileOpen f Unknown 3221225524 OBJECT_NAME_NOT_FOUND 3000 @401000\n");
    add_kernel(&sketch, 9, KERNEL_ID(4, 64), WORDS(0xabc, 1, TID, 0, 0, 0, 'g'));
    assert_has(&sketch, "9 40 FileOpen g Unknown 0 unknown 0\n");
}

static void add_chunked_manifest(struct sketch *sketch)
{
    add_modern(sketch, 1, &shop, 7, false, WORDS(2, 30, 40));
    add_modern(sketch, 2, &shop, 0xfffe, false,
               LITERAL("\1\1\0\x5b\2\0\1\0Type='win:UInt32'/><data name='Prices' count='N' "
                       "inType='win:Int32'/></template></templates></provider></events>"
                       "</instrumentation></instrumentationManifest>"));
    add_modern(sketch, 3, &shop, 0xfffe, false,
               LITERAL("\1\1\0\x5b\2\0\0\0<instrumentationManifest><instrumentation><events>"
                       "<provider name='Shop' guid='{11223344-5566-7788-99aa-bbccddeeff00}'>"
                       "<events><event value='7' task='Order' opcode='win:Start' template='t'/>"
                       "</events><templates><template tid='t'><data name='N' in"));
}

TEST(a_manifest_in_chunks_describes_the_events_before_it)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_chunked_manifest(&sketch);
    assert_has(&sketch, "1 40 OrderStart 2 30 40\n");
}

static void add_tracelogging(struct sketch *sketch)
{
    add_modern(sketch, 1, &shop, 0, true,
               LITERAL("\x20\0\x0b\0\1\0\x18\0" /* the schema: a struct, an array, a pair */
                       "\x17\0\0Tick\0s\0\x98\1t\0\2a\0\x44p\0\x24\2\0\0"
                       "\x18\0\5\0\0\0\x0c\0\0\0\0\0\0\0\0\0\x34\x12\0\0\0\0\0\0" /* a stack */
                       "hi\0\1\0\7\10\11"));
}

TEST(tracelogging_has_structs_arrays_and_stacks)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_tracelogging(&sketch);
    assert_has(&sketch, "1 40 Tick hi 7 8 9 @1234\n");
}

TEST(tracelogging_numbers_its_output_types_in_its_own_way)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_modern(&sketch, 1, &shop, 0, true,
               LITERAL("\x18\0\x0b\0\0\0\x10\0" /* the schema: an IPv4 address and a port */
                       "\x10\0\0Dial\0h\0\x88\10p\0\x86\7"
                       "\12\0\0\1\1\xbb"));
    assert_has(&sketch, "1 40 Dial 10.0.0.1 443\n");
}

static void add_merged_note(struct sketch *sketch)
{
    uint32_t header[12] = {0xc00a0000, 32, TID, PID, 9};
    uint32_t note[] = {[8] = 5, [13] = 160, [17] = 164, [25] = 2,    2,   0,   0,
                       168,     8,          0,          1 | 4 << 16, 0,   2,   168,
                       1,       0,          1,          0,           'P', 'T', 'F'};

    header[0] |= sizeof(header) + sizeof(note);
    memcpy(header + 6, &notes, sizeof(notes));
    memcpy(note, &shop, sizeof(shop));
    add_modern(sketch, 8, &shop, 5, false, WORDS(2, 'o' | 'k' << 16));
    add(sketch, header, sizeof(header), note, sizeof(note));
}

TEST(a_merged_description_gives_a_text_its_length)
{
    CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);

    add_merged_note(&sketch);
    assert_has(&sketch, "8 40 T 2 ok\n");
}

TEST(no_corruption_does_harm)
{
    static void (*const parts[])(struct sketch *) = {
        add_samples,          add_runtime_events, add_file_open,
        add_chunked_manifest, add_tracelogging,   add_merged_note,
    };
    uint64_t seed = 9;

    for (size_t round = 0; round < 3000; round++) {
        CLEANUP(sketch_deinit) struct sketch sketch = begin_file(0);
        CLEANUP(buffer_deinit) struct buffer text = {0};
        struct source_info info;
        size_t start = round % 10 ? sketch.file.size : 0;
        parts[round % ARRAY_SIZE(parts)](&sketch);
        end_buffer(&sketch);
        for (uint64_t left = 1 + random_below(&seed, 4); left > 0; left--)
            sketch.file.data[start + random_below(&seed, sketch.file.size - start)] =
                (char)random_below(&seed, 256);

        struct error *error =
            transcribe_all(cursor_over(sketch.file.data, sketch.file.size), &text, &info);
        assert_true(!error || start == 0); /* only the session's header is indispensable */
        error_destroy(error);
    }
}

RUN_TESTS(cmocka_unit_test(buffers_are_merged_by_time_and_loss_comes_last),
          cmocka_unit_test(a_damaged_buffer_is_skipped_and_counted),
          cmocka_unit_test(a_cut_buffer_gives_its_whole_records_and_blank_room_is_no_damage),
          cmocka_unit_test(kernel_stacks_are_joined_from_halves_and_reused_keys),
          cmocka_unit_test(the_runtimes_stack_goes_to_its_threads_last_runtime_event),
          cmocka_unit_test(an_open_has_the_result_of_its_end_and_the_stack_of_its_start),
          cmocka_unit_test(a_manifest_in_chunks_describes_the_events_before_it),
          cmocka_unit_test(tracelogging_has_structs_arrays_and_stacks),
          cmocka_unit_test(tracelogging_numbers_its_output_types_in_its_own_way),
          cmocka_unit_test(a_merged_description_gives_a_text_its_length),
          cmocka_unit_test(no_corruption_does_harm))
