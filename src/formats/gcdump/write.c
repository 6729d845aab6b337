#include "formats/gcdump/encoder.h"
#include "formats/gcdump/extras.h"
#include "formats/gcdump/format.h"
#include "formats/gcdump/write_graph.h"

enum {
    OLDEST_DUMP_READER = 8
};

/* Frozen objects are of generation 2 to the runtime, but the format has no word for them. */
static bool is_segment(const struct heap_range *range)
{
    return range->generation < GENERATION_FROZEN;
}

static void write_heap_info(const struct heap_graph *graph, struct buffer *out)
{
    uint64_t size = 0;
    uint32_t count = 0;

    buffer_u8(out, TAG_NULL); /* no JavaScript heap */
    vec_for_each (range, &graph->ranges) {
        size += is_segment(range) ? range->end - range->start : 0;
        count += is_segment(range);
    }
    if (count == 0) {
        buffer_u8(out, TAG_NULL);
        return;
    }
    encode_begin(out, HEAP_INFO_CLASS, 0, 0);
    buffer_u64(out, size);
    buffer_u32(out, count);
    vec_for_each (range, &graph->ranges) {
        if (!is_segment(range))
            continue;
        encode_begin(out, SEGMENT_CLASS, 1, 1);
        buffer_u64(out, range->start);
        buffer_u64(out, range->end);
        for (unsigned generation = 0; generation < SEGMENT_GENERATIONS; generation++)
            buffer_u64(out, generation == range->generation ? range->end : 0);
        encode_end(out);
    }
    encode_end(out);
}

/* The log is where a user of PerfView learns that the dump is incomplete. */
static void write_log(const struct heap_graph *graph, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer log = {0};

    buffer_puts(&log, "Collected by clrlens " CLRLENS_VERSION ".\n");
    if (graph->why_incomplete)
        buffer_printf(&log, "INCOMPLETE: %s.\n", graph->why_incomplete);
    out->failed |= log.failed;
    encode_string(out, buffer_string(&log));
}

static void write_process(const struct heap_origin *origin, struct buffer *out)
{
    int64_t ticks = origin->time_utc / NANOSECONDS_PER_TICK + TICKS_BEFORE_1970;

    buffer_u64(out, origin->time_utc ? (uint64_t)ticks : 0);
    encode_string(out, origin->machine_name);
    encode_string(out, origin->process_name);
    buffer_u32(out, origin->pid);
    buffer_u64(out, 0); /* committed memory */
    buffer_u64(out, origin->resident_bytes);
}

static struct error *write_extras(const struct heap_graph *graph, struct outfile *file)
{
    struct buffer *out = &file->pending;

    buffer_u8(out, TAG_BLOB);
    buffer_u32(out, 0);

    size_t start = out->size;
    struct cursor rest = extras_encode(graph, out);
    TRY(buffer_check(out));

    size_t size = out->size - start + cursor_left(&rest);
    if (size > INT32_MAX)
        return error_new("the heap has more weak references than a .gcdump can hold");
    memcpy(out->data + start - sizeof(uint32_t), &size, sizeof(uint32_t));
    return outfile_write(file, rest.at, cursor_left(&rest));
}

static uint32_t offset_now(const struct outfile *file)
{
    return (uint32_t)(file->written + file->pending.size);
}

static struct error *write_tail(const struct heap_graph *graph, struct outfile *file)
{
    struct buffer *out = &file->pending;

    /* Region 0 holds the COM objects, of which there are none. */
    buffer_u8(out, TAG_REGION);
    buffer_u32(out, 0);
    buffer_u8(out, TAG_NULL);

    uint32_t region_end = offset_now(file);
    buffer_u8(out, TAG_STRING);
    encode_string(out, "clrlens");
    TRY(write_extras(graph, file));
    encode_end(out); /* of the dump */
    encode_end(out); /* of all objects */

    uint32_t region_table = offset_now(file);
    buffer_u32(out, 1);
    buffer_u32(out, region_end);

    uint32_t trailer = offset_now(file);
    buffer_u32(out, region_table);
    buffer_u32(out, trailer);
    return outfile_flush(file);
}

struct error *gcdump_write(const struct heap_graph *graph, struct observer *observer,
                           struct outfile *file)
{
    const struct heap_origin *origin = &graph->origin;
    struct buffer *out = &file->pending;
    bool is_64_bit = origin->pointer_size != 4;

    encode_string(out, SIGNATURE);
    encode_begin(out, DUMP_CLASS, DUMP_VERSION, OLDEST_DUMP_READER);
    encode_begin(out, GRAPH_CLASS, 1, 0);
    TRY(gcdump_write_graph(graph, observer, file));
    buffer_u8(out, TAG_BYTE);
    buffer_u8(out, is_64_bit);
    encode_end(out);

    buffer_u8(out, is_64_bit);
    encode_float(out, (float)MAX(origin->count_multiplier, 1));
    encode_float(out, (float)MAX(origin->size_multiplier, 1));
    write_heap_info(graph, out);
    write_log(graph, out);
    write_process(origin, out);
    buffer_u32(out, 0); /* no multipliers by type */
    return write_tail(graph, file);
}
