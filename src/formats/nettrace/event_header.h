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

/* The events of one block. */
struct event_rows {
    struct cursor bytes;
    uint32_t version;
    bool is_compressed;
    struct event_header header; /* of the one last read */
    struct cursor stack;        /* of that one, in netperf, which has no table of stacks */
};

struct event_rows event_rows_of(struct cursor block, uint32_t version);

const uint8_t *event_rows_next_plain(struct event_rows *rows);

static inline const uint8_t *event_rows_next_compressed(struct event_rows *rows)
{
    struct event_header *header = &rows->header;
    struct cursor bytes = rows->bytes; /* a copy can stay in registers */
    unsigned flags = cursor_u8(&bytes);

    if (flags & HEADER_TYPE)
        header->type = (uint32_t)cursor_varuint(&bytes);
    header->sequence++;
    if (flags & HEADER_SEQUENCE) {
        header->sequence += (uint32_t)cursor_varuint(&bytes);
        header->capturing_thread = cursor_varuint(&bytes);
        header->cpu = (uint32_t)cursor_varuint(&bytes);
    }
    if (flags & HEADER_THREAD)
        header->thread = cursor_varuint(&bytes);
    if (flags & HEADER_STACK)
        header->stack = (uint32_t)cursor_varuint(&bytes);
    header->timestamp += cursor_varuint(&bytes);
    if ((flags & HEADER_LABELS) && rows->version >= 6)
        header->labels = (uint32_t)cursor_varuint(&bytes);
    else if (flags & HEADER_LABELS)
        cursor_copy(&bytes, &header->activity, sizeof(struct guid));
    if ((flags & HEADER_RELATED_ACTIVITY) && rows->version < 6)
        cursor_copy(&bytes, &header->related_activity, sizeof(struct guid));
    if (flags & HEADER_SIZE)
        header->size = (uint32_t)cursor_varuint(&bytes);
    header->is_sorted = flags & HEADER_IS_SORTED;

    const uint8_t *payload = cursor_take(&bytes, header->size);
    rows->bytes.at = bytes.at;
    return bytes.overrun ? NULL : payload;
}

/* Reads a header and gives its payload; or NULL if they are not whole, which ends the rows. */
static inline const uint8_t *event_rows_next(struct event_rows *rows)
{
    return LIKELY(rows->is_compressed) ? event_rows_next_compressed(rows)
                                       : event_rows_next_plain(rows);
}
