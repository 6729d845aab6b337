#include "support/trace_sketch.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/unicode.h"
#include "formats/nettrace/blocks.h"
#include "formats/nettrace/reader.h"
#include "model/payload.h"
#include "output/json.h"
#include "support/test.h"

static void pad(struct buffer *bytes)
{
    buffer_repeat(bytes, 0, -bytes->size % 4);
}

static void write_block(struct trace_sketch *sketch, enum block_kind kind, const void *content,
                        size_t size)
{
    struct buffer *bytes = &sketch->bytes;

    if (sketch->version >= 6) {
        buffer_u32(bytes, (uint32_t)kind << BLOCK_SIZE_BITS | (uint32_t)size);
        buffer_append(bytes, content, size);
        return;
    }
    buffer_repeat(bytes, sketch->version < 4 ? TAG_BEGIN : TAG_BEGIN_PRIVATE, 2);
    buffer_u8(bytes, TAG_NULL);
    buffer_u32(bytes, kind == BLOCK_TRACE ? sketch->version : 2);
    buffer_u32(bytes, 2);
    buffer_u32(bytes, (uint32_t)strlen(block_object_names[kind]));
    buffer_puts(bytes, block_object_names[kind]);
    buffer_u8(bytes, TAG_END);
    if (kind != BLOCK_TRACE) {
        buffer_u32(bytes, (uint32_t)size);
        pad(bytes);
    }
    buffer_append(bytes, content, size);
    buffer_u8(bytes, TAG_END);
}

struct trace_sketch trace_sketch_begin(uint32_t version)
{
    CLEANUP(buffer_deinit) struct buffer header = {0};
    struct trace_sketch sketch = {.version = version, .is_plain = version < 4};
    struct systemtime start = {2024, 2, 4, 29, 12, 34, 56, 789};

    buffer_puts(&sketch.bytes, version >= 4 ? NETTRACE_MAGIC : "");
    buffer_append(&header, &start, sizeof(start));
    buffer_u64(&header, SKETCH_START);
    buffer_u64(&header, SECOND / 100);
    buffer_u32(&header, 4);
    if (version >= 6) {
        buffer_u32(&sketch.bytes, 0);
        buffer_u64(&sketch.bytes, version);
        buffer_u32(&header, 1);
        buffer_text(&header, KEY_PID);
        buffer_text(&header, "77");
    } else {
        buffer_append(&sketch.bytes, BYTES(SERIALIZER_MAGIC));
        buffer_u32(&header, SKETCH_PID);
        buffer_u64(&header, 0);
    }
    write_block(&sketch, BLOCK_TRACE, header.data, header.size);
    return sketch;
}

void trace_sketch_deinit(struct trace_sketch *sketch)
{
    buffer_deinit(&sketch->bytes);
    buffer_deinit(&sketch->rows);
}

/* Like a runtime, it leaves out what is as in the row before. */
static void write_compressed_row(struct trace_sketch *sketch, const struct sketched_event *event)
{
    const struct sketched_event *last = &sketch->last;
    struct buffer *rows = &sketch->rows;
    bool is_next = event->thread == last->thread && event->sequence == last->sequence + 1;
    unsigned flags = (event->type != last->type ? HEADER_TYPE : 0) |
                     (is_next ? 0 : HEADER_SEQUENCE | HEADER_THREAD) |
                     (event->stack != last->stack ? HEADER_STACK : 0) |
                     (sketch->version >= 6 && event->labels != last->labels ? HEADER_LABELS : 0) |
                     (event->is_sorted ? HEADER_IS_SORTED : 0) |
                     (event->size != last->size ? HEADER_SIZE : 0);

    buffer_u8(rows, (uint8_t)flags);
    if (flags & HEADER_TYPE)
        buffer_varuint(rows, event->type);
    if (!is_next) {
        buffer_varuint(rows, event->sequence - last->sequence - 1);
        buffer_varuint(rows, event->thread);
        buffer_varuint(rows, 0);
        buffer_varuint(rows, event->thread);
    }
    if (flags & HEADER_STACK)
        buffer_varuint(rows, event->stack);
    buffer_varuint(rows, event->ticks - last->ticks);
    if (flags & HEADER_LABELS)
        buffer_varuint(rows, event->labels);
    if (flags & HEADER_SIZE)
        buffer_varuint(rows, event->size);
    buffer_append(rows, event->payload, event->size);
    sketch->last = *event;
}

static void write_plain_row(struct trace_sketch *sketch, const struct sketched_event *event)
{
    CLEANUP(buffer_deinit) struct buffer row = {0};

    if (sketch->version < 4) {
        buffer_u32(&row, event->type);
        buffer_u32(&row, (uint32_t)event->thread);
    } else {
        buffer_u32(&row, event->type | (uint32_t)!event->is_sorted << 31);
        buffer_u32(&row, event->sequence);
        buffer_u64(&row, event->thread);
        buffer_u64(&row, event->thread);
        buffer_u32(&row, 0);
        buffer_u32(&row, event->stack);
    }
    buffer_u64(&row, SKETCH_START + event->ticks);
    if (sketch->version >= 6)
        buffer_u32(&row, event->labels);
    else
        buffer_repeat(&row, 0, 2 * sizeof(struct guid));
    buffer_u32(&row, (uint32_t)event->size);
    buffer_append(&row, event->payload, event->size);
    if (sketch->version < 4) {
        buffer_u32(&row, event->stack ? 4 : 0);
        buffer_append(&row, &event->stack, event->stack ? 4 : 0);
    }
    buffer_u32(&sketch->rows, (uint32_t)row.size);
    buffer_append(&sketch->rows, row.data, row.size);
    if (sketch->version < 6)
        pad(&sketch->rows);
}

static void write_row(struct trace_sketch *sketch, const struct sketched_event *event)
{
    if (sketch->rows.size == 0 && sketch->version >= 4) {
        buffer_u16(&sketch->rows, EVENT_BLOCK_HEADER_SIZE);
        buffer_u16(&sketch->rows, !sketch->is_plain);
        buffer_repeat(&sketch->rows, 0, 2 * sizeof(uint64_t));
        sketch->last = (struct sketched_event){.ticks = -(uint64_t)SKETCH_START};
    }
    if (sketch->is_plain)
        write_plain_row(sketch, event);
    else
        write_compressed_row(sketch, event);
}

static void end_rows(struct trace_sketch *sketch, enum block_kind kind)
{
    if (sketch->rows.size > 0)
        write_block(sketch, kind, sketch->rows.data, sketch->rows.size);
    sketch->rows.size = 0;
}

void sketch_event(struct trace_sketch *sketch, struct sketched_event event)
{
    event.type = event.type ?: 1;
    write_row(sketch, &event);
}

void sketch_end_events(struct trace_sketch *sketch)
{
    end_rows(sketch, BLOCK_EVENTS);
}

void sketch_block(struct trace_sketch *sketch, enum block_kind kind, const void *bytes, size_t size)
{
    sketch_end_events(sketch);
    write_block(sketch, kind, bytes, size);
}

void sketch_type(struct trace_sketch *sketch, uint32_t number, const char *provider,
                 const char *name, const void *details, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer entry = {0};

    sketch_end_events(sketch);
    if (sketch->version >= 6) {
        buffer_u16(&entry, 0);
        size_t start = begin_sized(&entry);
        buffer_varuint(&entry, number);
        buffer_text(&entry, provider);
        buffer_varuint(&entry, number);
        buffer_text(&entry, name);
        buffer_append(&entry, details, size);
        end_sized(&entry, start);
        write_block(sketch, BLOCK_METADATA, entry.data, entry.size);
        return;
    }
    buffer_u32(&entry, number);
    utf16_from_utf8(&entry, provider);
    buffer_u32(&entry, number);
    utf16_from_utf8(&entry, name);
    buffer_repeat(&entry, 0, 16);
    buffer_append(&entry, details, size);
    write_row(sketch, &(struct sketched_event){.payload = entry.data, .size = entry.size});
    end_rows(sketch, sketch->version < 4 ? BLOCK_EVENTS : BLOCK_METADATA);
}

void sketch_point(struct trace_sketch *sketch, uint64_t ticks, uint64_t thread, uint32_t sequence)
{
    CLEANUP(buffer_deinit) struct buffer point = {0};

    buffer_u64(&point, SKETCH_START + ticks);
    if (sketch->version >= 6) {
        buffer_u32(&point, 0);
        buffer_u32(&point, 1);
        buffer_varuint(&point, thread);
        buffer_varuint(&point, sequence);
    } else {
        buffer_u32(&point, 1);
        buffer_u64(&point, thread);
        buffer_u32(&point, sequence);
    }
    sketch_block(sketch, BLOCK_SEQUENCE_POINT, point.data, point.size);
}

void sketch_end(struct trace_sketch *sketch)
{
    sketch_end_events(sketch);
    if (sketch->version >= 6)
        buffer_u32(&sketch->bytes, BLOCK_END);
    else
        buffer_u8(&sketch->bytes, TAG_NULL);
}

void describe_event(struct buffer *text, const struct catalog *catalog, const struct event *event)
{
    CLEANUP(payload_decoder_deinit) struct payload_decoder decoder = {0};
    struct stack stack = catalog_stack(catalog, event->stack);
    struct value fields;

    buffer_printf(text, "%" PRId64 " %" PRIu32 "/%" PRIu64 " %s", event->time,
                  catalog_pid(catalog, event->process), event->tid, event->type->name);
    assert_ok(payload_decode(&decoder, event, &fields));
    if (fields.count > 0) {
        buffer_putc(text, ' ');
        json_value(text, &fields);
    }
    for (size_t i = 0; i < stack.depth; i++)
        buffer_printf(text, " @%" PRIx64, stack.addresses[i]);
    if (event->activity)
        buffer_printf(text, " in %.16s", (const char *)event->activity);
    if (event->related_activity)
        buffer_printf(text, " from %.16s", (const char *)event->related_activity);
    buffer_putc(text, '\n');
}

void trace_reading_deinit(struct trace_reading *reading)
{
    buffer_deinit(&reading->text);
}

struct error *read_trace(const void *bytes, size_t size, bool any_order,
                         struct trace_reading *reading)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    const struct event *event;

    TRY(stream_from_memory(bytes, size, &input.stream));
    TRY(nettrace_open(&input, &(struct source_options){&catalog, .any_order = any_order}, &source));
    for (;;) {
        TRY(source_next(source, &event));
        if (!event)
            break;
        describe_event(&reading->text, &catalog, event);
        reading->events += !event_is_loss(event);
    }
    reading->info = source->info;
    return NULL;
}

void assert_reads_as(struct trace_sketch *sketch, const char *lines)
{
    CLEANUP(trace_reading_deinit) struct trace_reading reading = {0};

    sketch_end(sketch);
    assert_ok(read_trace(sketch->bytes.data, sketch->bytes.size, false, &reading));
    assert_string_equal(buffer_string(&reading.text), lines);
    assert_false(reading.info.is_cut);
    assert_int_equal(reading.info.damaged_parts, 0);
}
