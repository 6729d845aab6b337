/*
 * Most rows differ from the one before only in type, stack, time and payload: the same thread has
 * logged its next event. Such a batch is read in one tight loop, and any other row is left alone.
 */
#pragma once

#include "formats/nettrace/definitions.h"
#include "formats/nettrace/event_header.h"

enum {
    BATCH_EVENTS = 128,
    BATCH_BYTES = 8 << 10, /* from the end of the first event's payload to that of the last */
    BATCH_PARTS = HEADER_TYPE | HEADER_STACK | HEADER_SIZE,
};

/* Whether the row that was last read seems to begin a batch. */
static inline bool batch_is_ahead(const struct block_rows *rows)
{
    return cursor_left(&rows->bytes) >= MAX_COMPRESSED_HEADER && rows->is_compressed &&
           (*rows->bytes.at & ~BATCH_PARTS) == (rows->header.is_sorted ? HEADER_IS_SORTED : 0);
}

/*
 * Fills `events` with `first`, which is of the row last read, and with those that follow it in
 * ascending time. Gives their number. Given `ignored`, it steps over those, but for the very last.
 */
size_t batch_read(struct block_rows *rows, const struct definitions *definitions,
                  struct ignored_types *ignored, const struct event *first,
                  struct event events[restrict static BATCH_EVENTS]);
