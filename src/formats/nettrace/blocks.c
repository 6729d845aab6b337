#include "formats/nettrace/blocks.h"

#include <inttypes.h>

#include "base/clock.h"

enum {
    OBJECT_PREFIX_SIZE = 15, /* up to its type's name */
    MAX_OBJECT_NAME = 40,
    TRACE_OBJECT_SIZE = 48,
    OLDEST_VERSION = 3,
    NEWEST_VERSION = 6,
    SHORTEST_SKIP = 32 << 10,
};

struct frame_header {
    enum block_kind kind;
    uint32_t version;
    size_t size;         /* of the header itself */
    size_t content_size; /* which follows it */
    bool is_damaged;
    bool is_cut;
};

const char *const block_object_names[BLOCK_UNKNOWN] = {
    [BLOCK_TRACE] = "Trace",
    [BLOCK_EVENTS] = "EventBlock",
    [BLOCK_METADATA] = "MetadataBlock",
    [BLOCK_SEQUENCE_POINT] = "SPBlock",
    [BLOCK_STACKS] = "StackBlock",
};

static enum block_kind kind_of_object(struct cursor name)
{
    for (enum block_kind kind = 0; kind < BLOCK_UNKNOWN; kind++) {
        if (block_object_names[kind] && text_is(name, block_object_names[kind]))
            return kind;
    }
    return text_is(name, "Microsoft.DotNet.Runtime.EventPipeFile") ? BLOCK_TRACE : BLOCK_UNKNOWN;
}

static bool begins_object(struct cursor *bytes)
{
    uint8_t tag = cursor_u8(bytes);

    return (tag == TAG_BEGIN || tag == TAG_BEGIN_PRIVATE) && cursor_u8(bytes) == tag &&
           cursor_u8(bytes) == TAG_NULL;
}

static struct frame_header parse_object_header(struct cursor bytes)
{
    const uint8_t *start = bytes.at;
    struct frame_header header = {.is_damaged = !begins_object(&bytes)};

    header.version = cursor_u32(&bytes);
    cursor_u32(&bytes); /* the oldest reader that understands it */
    uint32_t name_size = cursor_u32(&bytes);
    if (name_size > MAX_OBJECT_NAME)
        return (struct frame_header){.is_damaged = true};
    header.kind = kind_of_object(cursor_slice(&bytes, name_size));
    header.is_damaged |= cursor_u8(&bytes) != TAG_END || header.kind == BLOCK_UNKNOWN;
    header.content_size = TRACE_OBJECT_SIZE;
    if (header.kind != BLOCK_TRACE) {
        header.content_size = cursor_u32(&bytes);
        cursor_take(&bytes, -cursor_offset(&bytes) % 4);
    }
    header.is_damaged |= header.content_size > MAX_BLOCK_SIZE;
    header.is_cut = bytes.overrun;
    header.size = (size_t)(bytes.at - start);
    return header;
}

/* Asks for no byte beyond the header, since a live trace may pause after any block. */
static struct error *peek_object_header(struct input *input, struct frame_header *header)
{
    struct cursor bytes;

    TRY(input_peek(input, 1, &bytes));
    if (cursor_left(&bytes) > 0 && *bytes.at == TAG_NULL) {
        *header = (struct frame_header){.kind = BLOCK_END, .size = 1};
        return NULL;
    }
    for (size_t wanted = OBJECT_PREFIX_SIZE;; wanted = cursor_left(&bytes) + 1) {
        TRY(input_peek(input, wanted, &bytes));
        *header = parse_object_header(bytes);
        if (!header->is_cut || cursor_left(&bytes) < wanted)
            return NULL;
    }
}

static struct error *peek_block_header(struct input *input, struct frame_header *header)
{
    struct cursor bytes;

    TRY(input_peek(input, sizeof(uint32_t), &bytes));
    uint32_t word = cursor_u32(&bytes);
    *header = (struct frame_header){
        .kind = MIN(word >> BLOCK_SIZE_BITS, BLOCK_UNKNOWN),
        .size = sizeof(word),
        .content_size = word & MAX_BLOCK_SIZE,
        .is_cut = bytes.overrun,
    };
    return NULL;
}

static struct error *peek_header(struct block_reader *reader, struct frame_header *header)
{
    return reader->info->version >= 6 ? peek_block_header(reader->input, header)
                                      : peek_object_header(reader->input, header);
}

static void end_short(struct block_reader *reader)
{
    reader->info->is_cut = true;
    reader->has_ended = true;
}

/* Consumes the block, unless it proves to be damaged. */
static struct error *take_block(struct block_reader *reader, struct frame_header *header,
                                struct block *block)
{
    bool has_end_tag = reader->info->version < 6 && header->kind != BLOCK_END;
    size_t size = header->size + header->content_size + has_end_tag;
    struct cursor bytes;

    /* Only a live session is taken at its word, but amid damage any byte may look like the end. */
    bool looks_past_end = reader->is_searching || !reader->input->stream->await;
    TRY(input_peek(reader->input, size + (looks_past_end && header->kind == BLOCK_END), &bytes));
    if (cursor_left(&bytes) < size)
        end_short(reader);
    else if (has_end_tag && bytes.at[size - 1] != TAG_END)
        header->is_damaged = true;
    /* An end with more after it is a damaged block, or zeroes that a crash left. */
    else if (header->kind == BLOCK_END)
        header->is_damaged = cursor_left(&bytes) > size;
    if (header->is_damaged)
        return NULL;

    input_consume(reader->input, MIN(size, cursor_left(&bytes)));
    cursor_take(&bytes, header->size);
    block->kind = header->kind;
    block->is_cut = cursor_left(&bytes) < header->content_size;
    block->bytes = cursor_slice(&bytes, MIN(header->content_size, cursor_left(&bytes)));
    reader->has_ended |= header->kind == BLOCK_END;
    if (reader->tap && !block->is_cut)
        reader->tap->see(reader->tap, reader->info->version, block);
    return NULL;
}

/* Steps over a large block of stacks without reading it, if its last byte shows it to be whole. */
static struct error *skip_stacks(struct block_reader *reader, const struct frame_header *header,
                                 bool *has_skipped)
{
    struct input *input = reader->input;
    bool has_end_tag = reader->info->version < 6;
    uint64_t start = input->offset;
    struct cursor last;

    *has_skipped = false;
    if (header->kind != BLOCK_STACKS || header->content_size < SHORTEST_SKIP ||
        !reader->may_omit_stacks || reader->is_searching || !input->stream->seeks_quickly)
        return NULL;
    TRY(input_seek(input, start + header->size + header->content_size + has_end_tag - 1));
    TRY(input_peek(input, 1, &last));
    if (cursor_left(&last) == 0 || (has_end_tag && *last.at != TAG_END))
        return input_seek(input, start);
    input_consume(input, 1);
    *has_skipped = true;
    return NULL;
}

/* The older formats name each block, so the next one can be found. Format 6 has nothing to seek. */
static void skip_damage(struct block_reader *reader)
{
    reader->info->damaged_parts += !reader->is_searching;
    reader->is_searching = true;
    input_consume(reader->input, 1);
    if (reader->info->version >= 6)
        end_short(reader);
}

struct error *blocks_next(struct block_reader *reader, struct block *block)
{
    struct frame_header header;

    *block = (struct block){.kind = BLOCK_END};
    while (!reader->has_ended) {
        TRY(peek_header(reader, &header));
        if (header.is_cut) {
            end_short(reader);
            break;
        }
        /* Another trace appended to this one has its own ids and clock, and cannot be read on. */
        if (header.kind == BLOCK_TRACE && !header.is_damaged) {
            reader->info->damaged_parts += !reader->is_searching;
            reader->has_ended = true;
            break;
        }
        bool has_skipped = false;
        if (!header.is_damaged)
            TRY(skip_stacks(reader, &header, &has_skipped));
        if (has_skipped)
            continue;
        if (!header.is_damaged)
            TRY(take_block(reader, &header, block));
        if (!header.is_damaged) {
            reader->is_searching = false;
            break;
        }
        skip_damage(reader);
    }
    return NULL;
}

/* 0 if it is no date that the result can hold. */
static int64_t utc_of(struct systemtime time)
{
    struct tm parts = {time.second, time.minute,    time.hour,
                       time.day,    time.month - 1, time.year - 1900};
    time_t seconds = timegm(&parts);

    if (seconds <= 0 || seconds > INT64_MAX / 2 / SECOND)
        return 0;
    return seconds * SECOND + time.millisecond * MILLISECOND;
}

static void parse_trace_keys(struct block_reader *reader, struct cursor *bytes)
{
    struct source_info *info = reader->info;

    for (uint32_t left = cursor_u32(bytes); left > 0 && !bytes->overrun; left--) {
        struct cursor key = cursor_text(bytes);
        struct cursor value = cursor_text(bytes);
        uint32_t number = (uint32_t)text_number(&value);
        if (text_is(key, KEY_PID))
            reader->pid = number;
        else if (text_is(key, KEY_PROCESSORS))
            info->processors = number;
        else if (text_is(key, KEY_SAMPLE_INTERVAL))
            info->sample_interval = number;
        else if (text_is(key, KEY_START_NANOSECONDS) && info->start_utc)
            info->start_utc += number % MILLISECOND;
    }
}

static struct error *parse_trace(struct block_reader *reader, struct cursor bytes)
{
    struct source_info *info = reader->info;
    struct systemtime start;

    cursor_copy(&bytes, &start, sizeof(start));
    info->start_utc = utc_of(start);
    uint64_t ticks = cursor_u64(&bytes);
    int64_t frequency = cursor_i64(&bytes);
    uint32_t pointer_size = cursor_u32(&bytes);
    if (info->version >= 6) {
        parse_trace_keys(reader, &bytes);
    } else {
        reader->pid = cursor_u32(&bytes);
        info->processors = cursor_u32(&bytes);
        info->sample_interval = cursor_u32(&bytes);
    }
    if (bytes.overrun || frequency <= 0 || (pointer_size != 4 && pointer_size != 8))
        return error_new("the trace's header is damaged");

    reader->pointer_size = (uint8_t)pointer_size;
    reader->ticks_per_second = (uint64_t)frequency;
    reader->nanoseconds_per_tick = SECOND % frequency == 0 ? (uint64_t)(SECOND / frequency) : 0;
    info->start_clock = blocks_time(reader, ticks);
    reader->ticks_at_start = ticks;
    return NULL;
}

/* Consumes the bytes if they come next. Input that ends among them counts as having them. */
static struct error *accept(struct input *input, const char *expected, size_t size, bool *found)
{
    struct cursor bytes;

    TRY(input_peek(input, size, &bytes));
    size = MIN(size, cursor_left(&bytes));
    *found = memcmp(bytes.at, expected, size) == 0;
    input_consume(input, *found ? size : 0);
    return NULL;
}

/* Leaves the version 0 where the first object tells it. */
static struct error *read_magic(struct input *input, struct source_info *info)
{
    bool is_nettrace, is_serialized;
    struct cursor bytes;

    TRY(accept(input, NETTRACE_MAGIC, strlen(NETTRACE_MAGIC), &is_nettrace));
    TRY(accept(input, SERIALIZER_MAGIC, sizeof(SERIALIZER_MAGIC) - 1, &is_serialized));
    info->format = is_nettrace ? "nettrace" : "netperf";
    if (is_serialized)
        return NULL;

    TRY(input_peek(input, 3 * sizeof(uint32_t), &bytes));
    uint32_t reserved = cursor_u32(&bytes);
    uint32_t major = cursor_u32(&bytes);
    cursor_u32(&bytes); /* minor versions only add what may be skipped */
    if (!is_nettrace || reserved != 0 || (major < 6 && !bytes.overrun))
        return error_new(is_nettrace ? "the trace's header is damaged" : "not a nettrace stream");
    info->version = major;
    input_consume(input, cursor_offset(&bytes) - input->offset);
    return NULL;
}

static struct error *check_version(const struct source_info *info)
{
    if (info->version >= OLDEST_VERSION && info->version <= NEWEST_VERSION)
        return NULL;
    return error_hint(
        error_new("%s format %" PRIu32 " is not supported", info->format, info->version),
        "This clrlens reads the formats %d to %d.", OLDEST_VERSION, NEWEST_VERSION);
}

struct error *blocks_read_header(struct block_reader *reader)
{
    struct source_info *info = reader->info;
    struct frame_header header;
    struct block block = {0};

    TRY(read_magic(reader->input, info));
    if (info->version > 0)
        TRY(check_version(info));
    TRY(peek_header(reader, &header));
    if (header.is_cut) {
        end_short(reader);
        return NULL;
    }
    header.is_damaged |= header.kind != BLOCK_TRACE || header.version >= 6;
    if (!header.is_damaged && info->version == 0) {
        info->version = header.version;
        TRY(check_version(info));
    }
    if (!header.is_damaged)
        TRY(take_block(reader, &header, &block));
    if (header.is_damaged)
        return error_new("the trace's header is damaged");
    return block.is_cut ? NULL : parse_trace(reader, block.bytes);
}
