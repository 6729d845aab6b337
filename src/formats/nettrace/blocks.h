/* The outermost layer of a trace: its header, and the framing of its blocks in every version. */
#pragma once

#include "base/input.h"
#include "formats/nettrace/format.h"
#include "model/source.h"

struct block {
    enum block_kind kind;
    struct cursor bytes; /* in the input's window */
    bool is_cut;         /* the input ended inside it */
};

/* What formats 4 and 5 call each kind of block, or NULL. */
extern const char *const block_object_names[BLOCK_UNKNOWN];

/* Sees each whole block, the trace's header first, and each type, before any of their events. */
struct block_tap {
    void (*see)(struct block_tap *tap, uint32_t version, const struct block *block);
    struct error *(*see_type)(struct block_tap *tap, uint32_t id, const struct event_type *type);
};

/* Set `input` and `info`. The version, and all cuts and damage, go to `info`. */
struct block_reader {
    struct input *input;
    struct source_info *info;
    struct block_tap *tap; /* may be NULL */
    bool may_omit_stacks;
    uint32_t pid;
    uint8_t pointer_size;
    uint64_t ticks_at_start;
    uint64_t ticks_per_second;
    uint64_t nanoseconds_per_tick; /* 0 unless it is a whole number */
    bool is_searching;             /* for the next block, after damage */
    bool has_ended;
};

MUST_USE struct error *blocks_read_header(struct block_reader *reader);

/* Gives BLOCK_END at the end, also of a trace that is cut short. */
MUST_USE struct error *blocks_next(struct block_reader *reader, struct block *block);

/* Nanoseconds since the start, or 0 if so absurd that subtracting two could overflow. */
static inline int64_t blocks_time(const struct block_reader *reader, uint64_t timestamp)
{
    const int64_t limit = INT64_MAX / 2;
    uint64_t ticks = timestamp - reader->ticks_at_start;
    int64_t time =
        LIKELY(reader->nanoseconds_per_tick)
            ? (int64_t)(ticks * reader->nanoseconds_per_tick)
            : (int64_t)((__int128)(int64_t)ticks * 1000000000 / reader->ticks_per_second);

    return LIKELY(time >= -limit && time <= limit) ? time : 0;
}
