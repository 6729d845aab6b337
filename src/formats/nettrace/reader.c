#include "formats/nettrace/reader.h"

#include "base/units.h"
#include "formats/nettrace/batch.h"
#include "formats/nettrace/threads.h"
#include "model/sorter.h"

/* The runtime sends what it has every 100 ms. After a longer silence, nothing older is to come. */
#define QUIET_TIME (250 * MILLISECOND)

/* The parts of a header that take longer to follow than to see that they are as before. */
enum {
    THREAD_PARTS = HEADER_THREAD | HEADER_SEQUENCE,
    ACTIVITY_PARTS = HEADER_LABELS | HEADER_RELATED_ACTIVITY,
};

struct reader {
    struct source source;
    struct source_options options;
    struct block_reader blocks;
    struct definitions definitions;
    struct threads threads;
    struct sorter sorter;

    struct block_rows rows;
    unsigned stale_parts; /* of `event` and of these two */
    struct trace_thread *capturing_thread;
    const struct type_changes *type_changes;
    bool is_block_excused; /* it is cut, or has been counted as damaged */
    bool has_ended;

    struct event event;
    bool is_event_due; /* after the losses that it brought to light */
    struct event loss;
    uint64_t loss_count;
    size_t given_losses;
    bool is_release_due; /* after the losses of a sequence point */

    struct event batch[BATCH_EVENTS]; /* one that need not wait in the sorter */
};

static void note_damage(struct reader *reader)
{
    reader->source.info.damaged_parts += !reader->is_block_excused;
    reader->is_block_excused = true;
}

static struct error *follow_threads(struct reader *reader)
{
    const struct event_header *header = &reader->rows.header;
    struct trace_thread *thread;

    TRY(threads_find(&reader->threads, header->thread, THREAD_OF_EVENT, &thread));
    reader->event.tid = thread->tid;
    reader->event.process = thread->process;
    reader->event.pointer_size = thread->pointer_size;
    reader->event.cpu = header->cpu;
    reader->capturing_thread = thread;
    if (header->capturing_thread == header->thread)
        return NULL;
    return threads_find(&reader->threads, header->capturing_thread, THREAD_CAPTURING,
                        &reader->capturing_thread);
}

static const struct guid *unless_zero(const struct guid *guid)
{
    return load_u64(guid->bytes) | load_u64(guid->bytes + 8) ? guid : NULL;
}

static void follow_activities(struct reader *reader)
{
    const struct event_header *header = &reader->rows.header;
    const struct labels *labels =
        header->labels ? find_labels(&reader->definitions, header->labels) : NULL;

    reader->event.activity = unless_zero(labels ? &labels->activity : &header->activity);
    reader->event.related_activity =
        unless_zero(labels ? &labels->related_activity : &header->related_activity);
    reader->type_changes = labels && labels->changes.present ? &labels->changes : NULL;
}

static struct error *follow_changes(struct reader *reader, unsigned parts)
{
    reader->stale_parts = 0;
    if (parts & ACTIVITY_PARTS)
        follow_activities(reader);
    return parts & THREAD_PARTS ? follow_threads(reader) : NULL;
}

/* A row without a known type is damage, except that netperf defines its types in such rows. */
static struct error *read_other_row(struct reader *reader, const uint8_t *payload)
{
    reader->stale_parts = ALL_HEADER_PARTS;
    if (payload && reader->rows.version < 4 && reader->rows.header.type == 0) {
        struct cursor entry = cursor_over(payload, reader->rows.header.size);
        TRY(define_type(&reader->definitions, &entry));
        if (!entry.overrun)
            return NULL;
    }
    note_damage(reader);
    return NULL;
}

/* Reads the block's next row, and gives its event unless losses must come first. */
static ALWAYS_INLINE struct error *read_row(struct reader *reader, const struct event **given)
{
    const struct event_header *header = &reader->rows.header;
    const uint8_t *payload = block_rows_next_quickly(&reader->rows);
    unsigned parts = reader->rows.new_parts | reader->stale_parts;
    const struct event_type *type = find_type(&reader->definitions, header->type);
    struct event *event = &reader->event;

    if (UNLIKELY(!payload || !type))
        return read_other_row(reader, payload);
    event->type = type;
    event->time = blocks_time(&reader->blocks, header->timestamp);
    event->size = header->size;
    event->payload = payload;
    if (UNLIKELY(parts & (THREAD_PARTS | ACTIVITY_PARTS)))
        TRY(follow_changes(reader, parts));
    if (UNLIKELY(reader->type_changes))
        TRY(change_type(&reader->definitions, reader->type_changes, &event->type));
    if (LIKELY(reader->rows.version >= 4))
        attach_stack(&reader->definitions, header->stack, event);
    else if (!reader->options.without_stacks)
        TRY(define_stack(&reader->definitions, reader->rows.stack, &event->stack));

    struct trace_thread *capturing = reader->capturing_thread;
    if (LIKELY(header->sequence == capturing->sequence + 1)) {
        *given = event;
    } else {
        TRY(threads_jump(&reader->threads, capturing, header->sequence));
        reader->loss.time = event->time;
        reader->is_event_due = true;
    }
    capturing->sequence = header->sequence;
    return NULL;
}

static const struct event *give_loss(struct reader *reader)
{
    const struct loss *loss = &reader->threads.losses.items[reader->given_losses++];

    reader->loss.tid = loss->thread.tid;
    reader->loss.process = loss->thread.process;
    reader->loss.pointer_size = loss->thread.pointer_size;
    reader->loss_count = loss->count;
    if (reader->given_losses == reader->threads.losses.count)
        reader->given_losses = reader->threads.losses.count = 0;
    return &reader->loss;
}

static struct error *read_sequence_point(struct reader *reader, struct cursor *block)
{
    reader->loss.time = blocks_time(&reader->blocks, cursor_u64(block));
    uint32_t flags = reader->source.info.version >= 6 ? cursor_u32(block) : 0;

    TRY(threads_check(&reader->threads, block));
    definitions_forget(&reader->definitions, flags & POINT_FORGETS_TYPES);
    if (flags & POINT_FORGETS_THREADS)
        threads_forget(&reader->threads);
    reader->is_release_due = true;
    return NULL;
}

static struct error *read_block_content(struct reader *reader, struct block *block)
{
    struct cursor *bytes = &block->bytes;

    switch (block->kind) {
    case BLOCK_EVENTS:
        reader->rows = block_rows_of(*bytes, reader->source.info.version);
        reader->stale_parts = ALL_HEADER_PARTS;
        bytes->overrun = reader->rows.bytes.overrun;
        return NULL;
    case BLOCK_METADATA:
        return define_types(&reader->definitions, bytes);
    case BLOCK_STACKS:
        return reader->options.without_stacks ? NULL : define_stacks(&reader->definitions, bytes);
    case BLOCK_LABELS:
        return define_labels(&reader->definitions, bytes);
    case BLOCK_THREADS:
        return threads_define(&reader->threads, bytes);
    case BLOCK_REMOVED_THREADS:
        reader->loss.time = reader->event.time; /* the block has no time of its own */
        return threads_remove(&reader->threads, bytes);
    case BLOCK_SEQUENCE_POINT:
        return read_sequence_point(reader, bytes);
    case BLOCK_END:
        if (reader->sorter.is_disordered)
            notify(reader->options.observer, NOTICE_WARNING,
                   "some events are out of order: they lie over %s from their place in the trace",
                   human_bytes(SORTER_LIMIT).text);
        reader->has_ended = reader->is_release_due = true;
        return NULL;
    default:
        return NULL;
    }
}

/* Whether events are held back for a live stream that has stopped sending. */
static struct error *is_held_in_vain(struct reader *reader, bool *in_vain)
{
    struct input *input = reader->blocks.input;
    bool is_ready = true;

    if (input->stream->await && !sorter_is_empty(&reader->sorter) &&
        input->consumed == input->window.size && !reader->blocks.has_ended)
        TRY(input->stream->await(input->stream, QUIET_TIME, &is_ready));
    *in_vain = !is_ready;
    return NULL;
}

static struct error *read_block(struct reader *reader)
{
    struct block block;

    TRY(is_held_in_vain(reader, &reader->is_release_due));
    if (reader->is_release_due)
        return NULL;
    TRY(blocks_next(&reader->blocks, &block));
    reader->is_block_excused = block.is_cut;
    TRY(read_block_content(reader, &block));
    if (block.bytes.overrun)
        note_damage(reader);
    return NULL;
}

static inline bool is_row_next(const struct reader *reader)
{
    return LIKELY(cursor_left(&reader->rows.bytes) > 0 && !reader->is_event_due);
}

static bool is_finished(const struct reader *reader)
{
    return reader->has_ended && !reader->is_release_due;
}

/* Does the next thing that is not a row. It may give an event. */
static struct error *step_between_rows(struct reader *reader, const struct event **event)
{
    if (reader->threads.losses.count > 0)
        *event = give_loss(reader);
    else if (TAKE_AND_RESET(reader->is_event_due, false))
        *event = &reader->event;
    else if (TAKE_AND_RESET(reader->is_release_due, false))
        sorter_release(&reader->sorter);
    else
        return read_block(reader);
    return NULL;
}

static inline bool begins_batch(const struct reader *reader, const struct event *event)
{
    return batch_is_ahead(&reader->rows) && event == &reader->event && !reader->type_changes;
}

static size_t read_batch(struct reader *reader, struct event *events)
{
    size_t count = batch_read(&reader->rows, &reader->definitions, reader->options.ignored,
                              &reader->event, events);

    reader->capturing_thread->sequence = reader->rows.header.sequence;
    reader->event.time = events[count - 1].time;
    return count;
}

/* For an event that is being given: those that follow it may come straight after. */
static inline void give_rest_of_batch(struct reader *reader, const struct event **event)
{
    if (!begins_batch(reader, *event))
        return;
    *event = reader->batch;
    reader->source.ready =
        (struct event_span){reader->batch + 1, reader->batch + read_batch(reader, reader->batch)};
}

static ALWAYS_INLINE struct error *step(struct reader *reader, const struct event **event)
{
    return is_row_next(reader) ? read_row(reader, event) : step_between_rows(reader, event);
}

static struct error *next_as_stored(struct source *source, const struct event **event)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, source);

    for (*event = NULL; !*event && !is_finished(reader);)
        TRY(step(reader, event));
    give_rest_of_batch(reader, event);
    return NULL;
}

static struct error *hold(struct reader *reader, const struct event *event, bool is_earliest)
{
    struct event *room;

    if (is_earliest || !begins_batch(reader, event))
        return sorter_add(&reader->sorter, event, is_earliest);
    TRY_ALLOC(room = sorter_room(&reader->sorter, BATCH_EVENTS, (size_t)event->size + BATCH_BYTES));
    sorter_add_batch(&reader->sorter, read_batch(reader, room));
    return NULL;
}

static struct error *next_in_time(struct source *source, const struct event **event)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, source);

    while (!sorter_take_span(&reader->sorter, &source->ready)) {
        *event = NULL;
        if (is_finished(reader))
            return NULL;
        TRY(step(reader, event));
        if (!*event)
            continue;
        bool is_earliest = *event == &reader->event && reader->rows.header.is_sorted;
        if (is_earliest && sorter_is_empty(&reader->sorter)) {
            give_rest_of_batch(reader, event);
            return NULL;
        }
        TRY(hold(reader, *event, is_earliest));
    }
    *event = source->ready.first++;
    return NULL;
}

static void destroy(struct source *source)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, source);

    definitions_deinit(&reader->definitions);
    threads_deinit(&reader->threads);
    sorter_deinit(&reader->sorter);
    free(reader);
}

struct error *nettrace_open(struct input *input, const struct source_options *options,
                            struct source **source)
{
    return nettrace_open_tapped(input, options, NULL, source);
}

struct error *nettrace_open_tapped(struct input *input, const struct source_options *options,
                                   struct block_tap *tap, struct source **source)
{
    CLEANUP(source_cleanup) struct source *opened = NULL;
    struct reader *reader;

    TRY_ALLOC(reader = malloc(sizeof(*reader)));
    *reader = (struct reader){
        .source = {options->any_order ? next_as_stored : next_in_time, destroy},
        .options = *options,
        .blocks = {.input = input,
                   .info = &reader->source.info,
                   .tap = tap,
                   .may_omit_stacks = options->without_stacks && !tap},
        .definitions = {.catalog = options->catalog,
                        .blocks = &reader->blocks,
                        .without_stacks = options->without_stacks,
                        .lends_stacks = options->lends_stacks},
        .threads = {.options = &reader->options, .blocks = &reader->blocks},
        .rows.bytes = cursor_over(NULL, 0),
        .loss = {.type = &events_lost,
                 .size = sizeof(reader->loss_count),
                 .payload = (const uint8_t *)&reader->loss_count},
    };
    opened = &reader->source;
    TRY(blocks_read_header(&reader->blocks));
    *source = TAKE(opened);
    return NULL;
}
