#include "formats/nettrace/batch.h"

/* A batch's rows are this close in time, so one test shows that none of their times overflows. */
#define LONGEST_STEP INT32_MAX
#define LONGEST_BATCH ((uint64_t)LONGEST_STEP * BATCH_BYTES)

/* What changes from one row of a batch to the next. It is small enough to stay in registers. */
struct row {
    const struct event_type *type;
    const uint8_t *end; /* of its payload */
    uint64_t ticks;     /* since the trace's start */
    uint32_t type_id;
    uint32_t stack_id;
    uint32_t size;
};

/*
 * Moves on to the next row, if that belongs to the batch. If not, it may have taken some of that
 * row's ids and size, which does no harm, since that row is the next to be read.
 */
static ALWAYS_INLINE bool advance(struct row *row, const struct definitions *definitions,
                                  unsigned other_flags, const uint8_t *limit)
{
    const uint8_t *at = row->end;
    unsigned flags = *at++;

    if (UNLIKELY((flags & ~BATCH_PARTS) != other_flags))
        return false;
    if (LIKELY(flags & HEADER_TYPE)) {
        row->type_id = (uint32_t)take_small_varuint(&at);
        if (UNLIKELY(row->type_id >= LOW_TYPE_IDS))
            return false;
        row->type = definitions->low_types[row->type_id];
    }
    if (LIKELY(flags & HEADER_STACK))
        row->stack_id = (uint32_t)take_varuint(&at);
    uint64_t step = take_varuint(&at);
    if (LIKELY(flags & HEADER_SIZE))
        row->size = (uint32_t)take_small_varuint(&at);
    if (UNLIKELY(!row->type || step > LONGEST_STEP || (int64_t)row->size > limit - at))
        return false;
    row->ticks += step;
    row->end = at + row->size;
    return true;
}

/* For an event that has only what its row says, with the row's id of a stack. */
static ALWAYS_INLINE void complete(struct event *event, const struct event *first,
                                   const struct definitions *definitions)
{
    event->tid = first->tid;
    event->process = first->process;
    event->cpu = first->cpu;
    event->activity = first->activity;
    event->related_activity = first->related_activity;
    event->pointer_size = first->pointer_size;
    attach_stack(definitions, event->stack, event);
}

static bool is_time_plain(const struct block_reader *blocks, uint64_t ticks)
{
    uint64_t latest;

    return blocks->nanoseconds_per_tick > 0 && ticks <= LATEST_TIME &&
           !__builtin_mul_overflow(ticks + LONGEST_BATCH, blocks->nanoseconds_per_tick, &latest) &&
           latest <= LATEST_TIME;
}

size_t batch_read(struct block_rows *rows, const struct definitions *definitions,
                  struct ignored_types *ignored, const struct event *first,
                  struct event events[restrict static BATCH_EVENTS])
{
    const struct block_reader *blocks = definitions->blocks;
    const struct ignored_types unwanted = ignored ? *ignored : (struct ignored_types){0};
    struct event_header *header = &rows->header;
    const unsigned other_flags = header->is_sorted ? HEADER_IS_SORTED : 0;
    /* A whole header fits after it. */
    const uint8_t *limit =
        rows->bytes.at + MIN(cursor_left(&rows->bytes) - MAX_COMPRESSED_HEADER, BATCH_BYTES);
    struct row row = {first->type,  rows->bytes.at, header->timestamp - blocks->ticks_at_start,
                      header->type, header->stack,  header->size};
    struct event *next = events;
    uint32_t skipped = 0;

    *next++ = *first;
    if (!is_time_plain(blocks, row.ticks))
        return 1;
    while (advance(&row, definitions, other_flags, limit)) {
        next->type = row.type;
        next->time = (int64_t)(row.ticks * blocks->nanoseconds_per_tick);
        next->stack = row.stack_id;
        next->size = row.size;
        next->payload = row.end - row.size;
        if (is_ignored(&unwanted, row.type)) {
            skipped++;
            continue;
        }
        complete(next++, first, definitions);
        if (UNLIKELY(next == events + BATCH_EVENTS))
            break;
    }
    if (next[-1].payload + next[-1].size != row.end) {
        complete(next++, first, definitions);
        skipped--;
    }

    size_t count = (size_t)(next - events);
    if (ignored)
        ignored->skipped_events += skipped;
    rows->bytes.at = row.end;
    header->type = row.type_id;
    header->sequence += (uint32_t)count - 1 + skipped;
    header->stack = row.stack_id;
    header->timestamp = blocks->ticks_at_start + row.ticks;
    header->size = row.size;
    return count;
}
