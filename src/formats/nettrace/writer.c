#include "formats/nettrace/writer.h"

#include "formats/nettrace/event_header.h"
#include "formats/nettrace/write_block.h"
#include "formats/nettrace/write_type.h"

/*
 * An era lasts from one sequence point to the next. Threads, stacks and labels are forgotten at its
 * end, by readers too, which is what caps the memory of both.
 */
enum {
    ERA_BYTES = 8 << 20,
    ERA_THREADS = 4096,
    ERA_DICTIONARY_BYTES = 2 << 20,
    MAX_SEQUENCE = 1 << 30, /* readers take a step of twice this for one backwards */
    BLOCK_BYTES = 64 << 10,
    LARGE_PAYLOAD = 16 << 10,
    MAX_PAYLOAD = MAX_BLOCK_SIZE - 2 * BLOCK_BYTES,
    MAX_STACK_DEPTH = 8000,      /* TraceEvent's limit */
    MAX_ROW_HEADER = 1 + 9 * 10, /* its flags, and nine numbers of up to ten bytes */
    MAX_PROBES = 8,
    SLOT_BITS = 15,
    SLOT_COUNT = 1 << SLOT_BITS,
    PLACE_BITS = 14,
};

/* The era's stacks or lists of labels. It may miss an entry that it has, and then has it twice. */
struct dictionary {
    struct buffer entries; /* as their block holds them */
    uint32_t count;
    uint32_t written_count;
    size_t written_size;
    struct dictionary_slot {
        uint32_t id;
        uint32_t offset;
    } latest, slots[SLOT_COUNT]; /* by hash */
};

struct thread_state {
    uint64_t tid;
    uint32_t pid;
    uint32_t machine;
    uint32_t sequence;
    uint8_t pointer_size;
};

struct nettrace_writer {
    struct buffer *out;
    uint64_t start_clock;
    uint32_t type_count;
    size_t era_bytes;
    bool has_unwritten_loss;

    struct buffer rows; /* of the next block of events */
    struct event_header previous;
    uint64_t first_timestamp;
    uint64_t last_timestamp;

    struct dictionary stacks;
    struct dictionary labels;
    struct dictionary_slot stacks_by_place[1 << PLACE_BITS]; /* guesses, from where a stack lies */
    uint32_t thread_count;
    uint16_t thread_slots[SLOT_COUNT];            /* indices, by hash */
    struct thread_state threads[ERA_THREADS + 1]; /* from index 1 */
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return ((hash << 5 | hash >> 59) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static size_t slot_of(uint64_t hash)
{
    return hash >> (64 - SLOT_BITS);
}

struct nettrace_writer *nettrace_writer_create(struct buffer *out,
                                               const struct nettrace_header *header)
{
    struct nettrace_writer *writer = calloc(1, sizeof(*writer));

    if (!writer)
        return NULL;
    writer->out = out;
    writer->start_clock = writer->last_timestamp = (uint64_t)header->start_clock;
    write_trace_header(out, header);
    return writer;
}

void nettrace_writer_destroy(struct nettrace_writer *writer)
{
    if (!writer)
        return;
    buffer_deinit(&writer->rows);
    buffer_deinit(&writer->stacks.entries);
    buffer_deinit(&writer->labels.entries);
    free(writer);
}

static void write_type_block(struct buffer *out, uint32_t number, const struct event_type *type)
{
    size_t block = begin_block(out);

    buffer_u16(out, 0); /* the size of the block's own header */
    write_type(out, number, type);
    end_block(out, block, BLOCK_METADATA);
}

uint32_t nettrace_define_type(struct nettrace_writer *writer, const struct event_type *type)
{
    write_type_block(writer->out, ++writer->type_count, type);
    return writer->type_count;
}

/* The id of the entry that was appended at `start`, which is taken back if it is an old one. */
static uint32_t dictionary_commit(struct dictionary *dictionary, size_t start, uint64_t hash)
{
    struct buffer *entries = &dictionary->entries;
    struct dictionary_slot *slot = NULL;

    if (entries->failed)
        return 0;
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        slot = &dictionary->slots[(slot_of(hash) + probe) % SLOT_COUNT];
        if (slot->id == 0)
            break;
        if (memcmp(entries->data + slot->offset, entries->data + start, entries->size - start) ==
            0) {
            entries->size = start;
            dictionary->latest = *slot;
            return slot->id;
        }
    }
    dictionary->latest = *slot = (struct dictionary_slot){++dictionary->count, (uint32_t)start};
    return slot->id;
}

static void dictionary_flush(struct dictionary *dictionary, struct buffer *out,
                             enum block_kind kind)
{
    const struct buffer *entries = &dictionary->entries;

    out->failed |= entries->failed;
    if (dictionary->written_count == dictionary->count)
        return;
    size_t block = begin_block(out);
    buffer_u32(out, dictionary->written_count + 1);
    buffer_u32(out, dictionary->count - dictionary->written_count);
    buffer_append(out, entries->data + dictionary->written_size,
                  entries->size - dictionary->written_size);
    end_block(out, block, kind);
    dictionary->written_count = dictionary->count;
    dictionary->written_size = entries->size;
}

static void dictionary_clear(struct dictionary *dictionary)
{
    if (dictionary->count > 0)
        *dictionary = (struct dictionary){.entries = dictionary->entries};
    buffer_clear(&dictionary->entries);
}

static inline bool holds_stack(const struct dictionary *stacks, struct dictionary_slot slot,
                               const uint64_t *addresses, size_t size)
{
    if (slot.id == 0)
        return false;
    const char *entry = stacks->entries.data + slot.offset;
    return load_u32(entry) == size && memcmp(entry + sizeof(uint32_t), addresses, size) == 0;
}

/* It becomes the dictionary's latest. */
static uint32_t enter_stack(struct dictionary *stacks, const uint64_t *addresses, size_t size)
{
    size_t start = stacks->entries.size;
    uint64_t hash = 0;

    if (holds_stack(stacks, stacks->latest, addresses, size))
        return stacks->latest.id;
    for (size_t i = 0; i < size / sizeof(*addresses); i++)
        hash = mix(hash, addresses[i]);
    buffer_u32(&stacks->entries, (uint32_t)size);
    buffer_append(&stacks->entries, addresses, size);
    return dictionary_commit(stacks, start, hash);
}

/* A stack mostly comes again from the same memory, and comparing costs far less than hashing. */
static inline uint32_t stack_id(struct nettrace_writer *writer, struct stack stack)
{
    size_t size = MIN(stack.depth, MAX_STACK_DEPTH) * sizeof(*stack.addresses);
    struct dictionary_slot *guess =
        &writer->stacks_by_place[mix(0, (uintptr_t)stack.addresses) >> (64 - PLACE_BITS)];

    if (size == 0)
        return 0;
    if (LIKELY(holds_stack(&writer->stacks, *guess, stack.addresses, size)))
        return guess->id;
    uint32_t id = enter_stack(&writer->stacks, stack.addresses, size);
    *guess = writer->stacks.latest;
    return id;
}

static uint64_t append_label(struct buffer *entries, uint8_t tag, const struct guid *guid)
{
    if (!guid)
        return 0;
    buffer_u8(entries, tag);
    buffer_append(entries, guid, sizeof(*guid));
    return mix(mix(tag, load_u64(guid->bytes)), load_u64(guid->bytes + 8));
}

static uint32_t labels_id(struct dictionary *labels, const struct nettrace_event *event)
{
    const struct guid *related = event->related_activity;
    size_t start = labels->entries.size;

    uint64_t hash = append_label(&labels->entries, LABEL_ACTIVITY | (related ? 0 : LABEL_IS_LAST),
                                 event->activity);
    hash += append_label(&labels->entries, LABEL_RELATED_ACTIVITY | LABEL_IS_LAST, related);
    return dictionary_commit(labels, start, hash);
}

static bool is_same_thread(const struct thread_state *known, const struct nettrace_thread *thread)
{
    return known->tid == thread->tid && known->pid == thread->pid &&
           known->machine == thread->machine && known->pointer_size == thread->pointer_size;
}

static uint32_t add_thread(struct nettrace_writer *writer, const struct nettrace_thread *thread)
{
    uint32_t index = ++writer->thread_count;

    writer->threads[index] =
        (struct thread_state){thread->tid, thread->pid, thread->machine, 0, thread->pointer_size};
    write_thread_block(writer->out, index, thread);
    return index;
}

static inline uint32_t thread_index(struct nettrace_writer *writer,
                                    const struct nettrace_thread *thread)
{
    size_t slot = slot_of(mix(mix(thread->machine, thread->pid), thread->tid));

    for (; LIKELY(writer->thread_slots[slot]); slot = (slot + 1) % SLOT_COUNT) {
        if (LIKELY(is_same_thread(&writer->threads[writer->thread_slots[slot]], thread)))
            return writer->thread_slots[slot];
    }
    return writer->thread_slots[slot] = (uint16_t)add_thread(writer, thread);
}

/* `tail` is the rest of the last row, so that a large payload is copied only once. */
static void write_rows(struct nettrace_writer *writer, const void *tail, size_t tail_size)
{
    struct buffer *out = writer->out;

    dictionary_flush(&writer->stacks, out, BLOCK_STACKS);
    dictionary_flush(&writer->labels, out, BLOCK_LABELS);
    out->failed |= writer->rows.failed;
    if (writer->rows.size == 0)
        return;

    size_t block = begin_block(out);
    buffer_u16(out, EVENT_BLOCK_HEADER_SIZE);
    buffer_u16(out, EVENT_BLOCK_IS_COMPRESSED);
    buffer_u64(out, writer->first_timestamp);
    buffer_u64(out, writer->last_timestamp);
    buffer_append(out, writer->rows.data, writer->rows.size);
    buffer_append(out, tail, tail_size);
    end_block(out, block, BLOCK_EVENTS);
    writer->era_bytes += writer->rows.size + tail_size;
    writer->previous = (struct event_header){0};
    buffer_clear(&writer->rows);
}

static void end_era(struct nettrace_writer *writer)
{
    struct buffer *out = writer->out;

    write_rows(writer, NULL, 0);
    size_t block = begin_block(out);
    buffer_u64(out, writer->last_timestamp);
    buffer_u32(out, POINT_FORGETS_THREADS);
    buffer_u32(out, writer->thread_count);
    for (uint32_t index = 1; index <= writer->thread_count; index++) {
        buffer_varuint(out, index);
        buffer_varuint(out, writer->threads[index].sequence);
    }
    end_block(out, block, BLOCK_SEQUENCE_POINT);

    if (writer->stacks.count > 0)
        memset(writer->stacks_by_place, 0, sizeof(writer->stacks_by_place));
    dictionary_clear(&writer->stacks);
    dictionary_clear(&writer->labels);
    memset(writer->thread_slots, 0, sizeof(writer->thread_slots));
    writer->thread_count = 0;
    writer->era_bytes = 0;
    writer->has_unwritten_loss = false;
}

static inline void end_era_if_full(struct nettrace_writer *writer)
{
    if (writer->era_bytes >= ERA_BYTES || writer->thread_count == ERA_THREADS ||
        writer->stacks.entries.size + writer->labels.entries.size >= ERA_DICTIONARY_BYTES)
        end_era(writer);
}

static inline char *store_varuint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

/* Stores a part of the header unless it is as before, and notes that in the flags. */
static inline char *store_change(char *at, uint32_t *previous, uint32_t value, unsigned *flags,
                                 enum header_flag flag)
{
    if (value == *previous)
        return at;
    *previous = value;
    *flags |= flag;
    return store_varuint(at, value);
}

/* Every event is marked as sorted: TraceEvent follows a change of thread only at those. */
static inline char *store_header(char *start, struct event_header *previous,
                                 const struct event_header *header)
{
    uint32_t skipped = header->sequence - previous->sequence - 1;
    bool is_other_thread = header->thread != previous->thread;
    unsigned flags = HEADER_IS_SORTED;
    char *at = store_change(start + 1, &previous->type, header->type, &flags, HEADER_TYPE);

    if (is_other_thread || skipped || header->cpu != previous->cpu) {
        flags |= HEADER_SEQUENCE;
        at = store_varuint(at, skipped);
        at = store_varuint(at, previous->thread = header->thread);
        at = store_varuint(at, previous->cpu = header->cpu);
    }
    if (is_other_thread) {
        flags |= HEADER_THREAD;
        at = store_varuint(at, header->thread);
    }
    at = store_change(at, &previous->stack, header->stack, &flags, HEADER_STACK);
    at = store_varuint(at, header->timestamp - previous->timestamp);
    at = store_change(at, &previous->labels, header->labels, &flags, HEADER_LABELS);
    at = store_change(at, &previous->size, header->size, &flags, HEADER_SIZE);
    previous->sequence = header->sequence;
    previous->timestamp = header->timestamp;
    *start = (char)flags;
    return at;
}

void nettrace_write_event(struct nettrace_writer *writer, const struct nettrace_event *event)
{
    if (UNLIKELY(event->size > MAX_PAYLOAD)) {
        nettrace_write_loss(writer, &event->thread, 1);
        return;
    }
    end_era_if_full(writer);

    uint32_t thread = (uint32_t)writer->previous.thread;
    if (thread == 0 || !is_same_thread(&writer->threads[thread], &event->thread))
        thread = thread_index(writer, &event->thread);
    struct event_header header = {
        .type = event->type,
        .sequence = ++writer->threads[thread].sequence,
        .thread = thread,
        .cpu = event->cpu,
        .stack = stack_id(writer, event->stack),
        .timestamp = writer->start_clock + (uint64_t)event->time,
        .labels =
            event->activity || event->related_activity ? labels_id(&writer->labels, event) : 0,
        .size = event->size,
    };
    struct buffer *rows = &writer->rows;
    if (rows->size == 0)
        writer->first_timestamp = header.timestamp;
    writer->last_timestamp = header.timestamp;
    if (buffer_reserve(rows, MAX_ROW_HEADER))
        rows->size = (size_t)(store_header(rows->data + rows->size, &writer->previous, &header) -
                              rows->data);

    if (event->size >= LARGE_PAYLOAD || rows->size >= BLOCK_BYTES)
        write_rows(writer, event->payload, event->size);
    else
        buffer_append(rows, event->payload, event->size);
}

void nettrace_write_loss(struct nettrace_writer *writer, const struct nettrace_thread *thread,
                         uint64_t count)
{
    /* A count beyond all reason, from damaged input, must not fill the disk with eras. */
    for (count = MIN(count, UINT64_C(1) << 40); count > 0;) {
        end_era_if_full(writer);
        uint32_t *sequence = &writer->threads[thread_index(writer, thread)].sequence;
        uint32_t step = (uint32_t)MIN(count, MAX_SEQUENCE / 2);
        *sequence += step;
        count -= step;
        writer->has_unwritten_loss = true;
        if (*sequence >= MAX_SEQUENCE)
            end_era(writer);
    }
}

void nettrace_write_damage(struct nettrace_writer *writer, bool is_cut, uint64_t damaged_parts)
{
    struct event_type cut = {.provider = OWN_PROVIDER, .name = TYPE_IS_CUT};
    struct event_type damaged = {.provider = OWN_PROVIDER,
                                 .name = TYPE_IS_DAMAGED,
                                 .id = (uint32_t)MIN(damaged_parts, UINT16_MAX)};

    if (is_cut)
        nettrace_define_type(writer, &cut);
    if (damaged_parts > 0)
        nettrace_define_type(writer, &damaged);
}

void nettrace_append_ending(struct buffer *ending)
{
    end_block(ending, begin_block(ending), BLOCK_END);
}

void nettrace_append_cut_ending(const struct nettrace_writer *writer, struct buffer *ending)
{
    write_type_block(ending, writer->type_count + 1,
                     &(struct event_type){.provider = OWN_PROVIDER, .name = TYPE_IS_CUT});
    nettrace_append_ending(ending);
}

void nettrace_writer_flush(struct nettrace_writer *writer)
{
    if (writer->has_unwritten_loss)
        end_era(writer);
    else
        write_rows(writer, NULL, 0);
}

void nettrace_writer_finish(struct nettrace_writer *writer)
{
    end_era(writer);
    nettrace_append_ending(writer->out);
}
