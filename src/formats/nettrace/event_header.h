/* The header that precedes each payload, in its four encodings. It is inline for speed. */
#pragma once

#include "formats/nettrace/format.h"
#include "model/event.h"

/* Threads go by their ids before format 6, and by indices from then on. */
struct event_header {
    uint32_t type;
    uint32_t sequence;
    uint64_t capturing_thread; /* whose sequence it is; it may report on another thread */
    uint64_t thread;
    uint32_t cpu;
    uint32_t stack;
    uint64_t timestamp;
    uint32_t labels;
    uint32_t size;
    struct guid activity;
    struct guid related_activity;
    bool is_sorted; /* no later event precedes it */
};

enum {
    MAX_VARUINT_SIZE = 10,
    MAX_COMPRESSED_HEADER = 1 + 9 * MAX_VARUINT_SIZE + 2 * sizeof(struct guid),
    ALL_HEADER_PARTS = UINT8_MAX,
};

/* The events of one block. */
struct block_rows {
    struct cursor bytes;
    uint32_t version;
    bool is_compressed;
    struct event_header header; /* these three are of the one last read */
    unsigned new_parts;         /* header_flag values; other parts are as they were */
    struct cursor stack;        /* in netperf, which has no table of stacks */
};

struct block_rows block_rows_of(struct cursor block, uint32_t version);

/* Reads a header and gives its payload; or NULL if they are not whole, which ends the rows. */
const uint8_t *block_rows_next(struct block_rows *rows);

/* These four need no checks, since MAX_COMPRESSED_HEADER bytes are there. */
static ALWAYS_INLINE uint64_t take_varuint(const uint8_t **at)
{
    const uint8_t *bytes = *at;
    uint64_t value = bytes[0];

    if (UNLIKELY(value < 0x80)) { /* steps in time and ids of stacks mostly have two bytes */
        *at += 1;
        return value;
    }
    value += (bytes[1] - UINT64_C(1)) << 7; /* taking 1 off clears the mark of the byte before */
    *at += 2;
    if (LIKELY(bytes[1] < 0x80))
        return value;
    unsigned size = 2;
#pragma GCC unroll 3
    do
        value += (bytes[size] - UINT64_C(1)) << 7 * size;
    while (bytes[size++] >= 0x80 && size < MAX_VARUINT_SIZE);
    *at = bytes + size;
    return value;
}

/* The same, for a number that is nearly always small. */
static ALWAYS_INLINE uint64_t take_small_varuint(const uint8_t **at)
{
    return LIKELY(**at < 0x80) ? *(*at)++ : take_varuint(at);
}

static ALWAYS_INLINE void take_guid(const uint8_t **at, struct guid *guid)
{
    memcpy(guid, *at, sizeof(*guid));
    *at += sizeof(*guid);
}

/* Gives the header's size. */
static ALWAYS_INLINE size_t read_compressed_header(struct block_rows *rows, const uint8_t *start)
{
    struct event_header *header = &rows->header;
    const uint8_t *at = start;
    unsigned flags = *at++;

    if (flags & HEADER_TYPE)
        header->type = (uint32_t)take_small_varuint(&at);
    header->sequence++;
    if (flags & HEADER_SEQUENCE) {
        header->sequence += (uint32_t)take_varuint(&at);
        header->capturing_thread = take_varuint(&at);
        header->cpu = (uint32_t)take_varuint(&at);
    }
    if (flags & HEADER_THREAD)
        header->thread = take_varuint(&at);
    if (flags & HEADER_STACK)
        header->stack = (uint32_t)take_varuint(&at);
    header->timestamp += take_varuint(&at);
    if (UNLIKELY(flags & HEADER_LABELS)) {
        if (rows->version >= 6)
            header->labels = (uint32_t)take_varuint(&at);
        else
            take_guid(&at, &header->activity);
    }
    if (UNLIKELY(flags & HEADER_RELATED_ACTIVITY) && rows->version < 6)
        take_guid(&at, &header->related_activity);
    if (flags & HEADER_SIZE)
        header->size = (uint32_t)take_small_varuint(&at);
    header->is_sorted = flags & HEADER_IS_SORTED;
    rows->new_parts = flags;
    return (size_t)(at - start);
}

/* The same as block_rows_next(), with the usual case inline. */
static ALWAYS_INLINE const uint8_t *block_rows_next_quickly(struct block_rows *rows)
{
    if (UNLIKELY(!rows->is_compressed || cursor_left(&rows->bytes) < MAX_COMPRESSED_HEADER))
        return block_rows_next(rows);
    rows->bytes.at += read_compressed_header(rows, rows->bytes.at);
    return cursor_take(&rows->bytes, rows->header.size);
}
