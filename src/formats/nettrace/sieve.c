#include "formats/nettrace/sieve.h"

#include "formats/nettrace/batch.h"
#include "formats/nettrace/threads.h"

struct sieve_thread {
    uint64_t id;
    uint32_t sequence;        /* the last one seen */
    uint32_t former_sequence; /* where the thread before it with this id ended */
    uint32_t new_sequence;    /* the last one in the copy */
};

/* What the next row of the copy is written against. */
struct written_row {
    uint64_t capturing_thread;
    uint64_t timestamp;
    uint32_t sequence;
    unsigned stale_parts; /* which the runtime's rows have changed since */
};

void sieve_deinit(struct sieve *sieve)
{
    vec_deinit(&sieve->threads);
    map_deinit(&sieve->thread_places);
}

static struct error *find_thread(struct sieve *sieve, uint64_t id, struct sieve_thread **thread)
{
    TRY(vec_entry(&sieve->threads, &sieve->thread_places, id, thread));
    (*thread)->id = id;
    return NULL;
}

struct error *sieve_start_at(struct sieve *sieve, const struct sieve *other, uint64_t ticks)
{
    struct sieve_thread *thread;

    sieve->start_ticks = ticks;
    vec_for_each (known, &other->threads) {
        TRY(find_thread(sieve, known->id, &thread));
        *thread = *known;
        thread->new_sequence = 0;
    }
    return NULL;
}

static void advance(struct sieve_thread *thread, uint32_t sequence)
{
    thread->new_sequence += sequence - thread->sequence;
    thread->sequence = sequence;
}

static enum row_fate fate_of(const row_fates *fates, uint32_t type)
{
    return type < fates->count ? fates->items[type] : ROW_KEPT;
}

static bool is_kept(const struct sieve *sieve, const row_fates *fates,
                    const struct event_header *header)
{
    enum row_fate fate = fate_of(fates, header->type);

    return header->timestamp < sieve->start_ticks ? fate == ROW_KEPT_EARLY : fate != ROW_DROPPED;
}

static void append_header(struct buffer *out, const struct event_header *header,
                          const struct written_row *last, const struct written_row *row)
{
    unsigned parts = last->stale_parts & ~HEADER_IS_SORTED;

    buffer_u8(out, (uint8_t)(parts | (header->is_sorted ? HEADER_IS_SORTED : 0)));
    if (parts & HEADER_TYPE)
        buffer_varuint(out, header->type);
    if (parts & HEADER_SEQUENCE) {
        buffer_varuint(out, row->sequence - last->sequence - 1);
        buffer_varuint(out, header->capturing_thread);
        buffer_varuint(out, header->cpu);
    }
    if (parts & HEADER_THREAD)
        buffer_varuint(out, header->thread);
    if (parts & HEADER_STACK)
        buffer_varuint(out, header->stack);
    buffer_varuint(out, row->timestamp - last->timestamp);
    if (parts & HEADER_LABELS)
        buffer_append(out, &header->activity, sizeof(struct guid));
    if (parts & HEADER_RELATED_ACTIVITY)
        buffer_append(out, &header->related_activity, sizeof(struct guid));
    if (parts & HEADER_SIZE)
        buffer_varuint(out, header->size);
}

/* Steps over the thread's next rows for as long as they can stay as they are. */
static void pass_unchanged(struct block_rows *rows, const row_fates *fates)
{
    const row_fates known = *fates;
    const uint8_t *row = rows->bytes.at, *end = rows->bytes.end;
    struct event_header *header = &rows->header;
    uint32_t type = header->type, stack = header->stack, size = header->size, count = 0;
    uint64_t timestamp = header->timestamp;

    for (; end - row >= MAX_COMPRESSED_HEADER && !(*row & ~BATCH_PARTS); count++) {
        const uint8_t *at = row + 1;
        /* What a row that is left gives here, it gives again when it is read. */
        if (*row & HEADER_TYPE) {
            type = (uint32_t)take_small_varuint(&at);
            if (UNLIKELY(fate_of(&known, type) == ROW_DROPPED))
                break;
        }
        if (*row & HEADER_STACK)
            stack = (uint32_t)take_varuint(&at);
        uint64_t step = take_varuint(&at);
        if (*row & HEADER_SIZE)
            size = (uint32_t)take_small_varuint(&at);
        if (UNLIKELY(size > end - at))
            break;
        timestamp += step;
        row = at + size;
    }
    rows->bytes.at = row;
    header->type = type;
    header->sequence += count;
    header->stack = stack;
    header->timestamp = timestamp;
    header->size = size;
}

struct error *sieve_rows(struct sieve *sieve, const row_fates *fates, struct block_rows *rows,
                         struct buffer *out)
{
    const struct event_header *header = &rows->header;
    struct written_row last = {.stale_parts = ALL_HEADER_PARTS};
    struct sieve_thread *thread = NULL;
    size_t start = out->size;

    for (const uint8_t *payload;
         cursor_left(&rows->bytes) > 0 && (payload = block_rows_next_quickly(rows));) {
        if (!thread || thread->id != header->capturing_thread)
            TRY(find_thread(sieve, header->capturing_thread, &thread));
        if (is_new_thread(thread->sequence, header->sequence))
            thread->former_sequence = TAKE_AND_RESET(thread->sequence, 0);
        advance(thread, header->sequence);
        last.stale_parts |= rows->new_parts;

        if (!is_kept(sieve, fates, header)) {
            thread->new_sequence--;
            sieve->dropped_events++;
            /* TraceEvent follows a change of thread only at such a row, or at a block's first. */
            if (out->size > start && thread->id != last.capturing_thread)
                break;
            continue;
        }
        struct written_row row = {thread->id, MAX(header->timestamp, sieve->start_ticks),
                                  thread->new_sequence};
        append_header(out, header, &last, &row);
        if (rows->is_compressed && row.timestamp == header->timestamp) {
            pass_unchanged(rows, fates);
            advance(thread, header->sequence);
            row = (struct written_row){thread->id, header->timestamp, thread->new_sequence};
            buffer_append(out, payload, (size_t)(rows->bytes.at - payload));
        } else {
            buffer_append(out, payload, header->size);
        }
        last = row;
    }
    return buffer_check(out);
}

struct error *sieve_sequence_point(struct sieve *sieve, struct cursor block, struct buffer *out)
{
    enum {
        ENTRY_SIZE = sizeof(uint64_t) + sizeof(uint32_t)
    };
    uint64_t timestamp = cursor_u64(&block);
    uint32_t claimed = cursor_u32(&block);
    uint32_t count = (uint32_t)MIN(claimed, cursor_left(&block) / ENTRY_SIZE);
    struct sieve_thread *thread;

    buffer_u64(out, MAX(timestamp, sieve->start_ticks));
    buffer_u32(out, count);
    for (; count > 0; count--) {
        TRY(find_thread(sieve, cursor_u64(&block), &thread));
        uint32_t sequence = cursor_u32(&block);
        if (is_ahead(sequence, thread->sequence, thread->former_sequence))
            advance(thread, sequence);
        buffer_u64(out, thread->id);
        buffer_u32(out, thread->new_sequence);
    }
    return buffer_check(out);
}
