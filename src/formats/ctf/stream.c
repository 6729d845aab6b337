#include "formats/ctf/stream.h"

#include "base/units.h"

#define PACKET_MAGIC UINT32_C(0xc1fc1fc1)

enum {
    PROBE_SIZE = 4096, /* holds a packet's header and context */
    SEARCH_SIZE = 256 << 10,
    FREE_STEPS = 16 << 10,
};

void ctf_stream_deinit(struct ctf_stream *stream)
{
    buffer_deinit(&stream->packet);
    free(TAKE(stream->decoder.slots));
}

static int64_t within_time(__int128 time)
{
    return (int64_t)MAX(-LATEST_TIME, MIN(time, LATEST_TIME));
}

static int64_t nanoseconds(const struct ctf_clock *clock, __int128 cycles)
{
    return within_time(LIKELY(clock->frequency == SECOND) ? cycles
                                                          : cycles * SECOND / clock->frequency);
}

static void adopt_clock(struct ctf_stream *stream, const struct ctf_clock *clock)
{
    stream->clock = *clock;
    stream->clock_zero = within_time((__int128)clock->offset_seconds * SECOND +
                                     nanoseconds(clock, clock->offset_cycles));
}

static int64_t time_of_clock(const struct ctf_stream *stream)
{
    return within_time(stream->clock_zero + nanoseconds(&stream->clock, stream->decoder.clock));
}

/* The value of one of the packet's or the event's fields, if the stream has it. */
static uint64_t known(const struct ctf_stream *stream, enum ctf_slot slot, uint64_t otherwise)
{
    return stream->class->known[slot] ? stream->decoder.slots[slot] : otherwise;
}

static struct error *load(struct ctf_stream *stream, uint64_t offset, uint64_t size)
{
    TRY(folder_read(stream->folder, stream->file, offset, size, &stream->packet));
    TRY_ALLOC(buffer_reserve(&stream->packet, CTF_READ_AHEAD));
    memset(stream->packet.data + stream->packet.size, 0, CTF_READ_AHEAD);
    stream->decoder.packet = (const uint8_t *)stream->packet.data;
    stream->decoder.end = 8 * (uint64_t)stream->packet.size;
    return NULL;
}

static bool has_own_header(struct ctf_stream *stream)
{
    const struct ctf_metadata *metadata = stream->metadata;
    struct ctf_decoder *decoder = &stream->decoder;

    stream->class = &metadata->trace;
    ctf_skip(decoder, stream->class->scopes[SCOPE_PACKET_HEADER]);
    if (decoder->overrun || known(stream, SLOT_MAGIC, PACKET_MAGIC) != PACKET_MAGIC)
        return false;
    const struct ctf_field *uuid = stream->class->known[SLOT_UUID];
    return !uuid || !metadata->has_uuid || uuid->length != sizeof(metadata->uuid) ||
           memcmp(decoder->packet + decoder->slots[SLOT_UUID], metadata->uuid, uuid->length) == 0;
}

/* Reads the header and the context at the start of what is loaded, and says if they make sense. */
static bool read_preamble(struct ctf_stream *stream, uint64_t *content_bits, uint64_t *packet_bits)
{
    const struct ctf_metadata *metadata = stream->metadata;
    struct ctf_decoder *decoder = &stream->decoder;

    decoder->at = 0;
    decoder->overrun = false;
    if (!has_own_header(stream))
        return false;
    const uint64_t *index = map_find(&metadata->stream_indices,
                                     known(stream, SLOT_STREAM_ID, metadata->streams.items[0].id));
    if (!index)
        return false;
    stream->class = &metadata->streams.items[*index];
    ctf_skip(decoder, stream->class->scopes[SCOPE_PACKET_CONTEXT]);

    uint64_t rest = 8 * (stream->file->size - stream->next_offset);
    *content_bits = known(stream, SLOT_CONTENT_SIZE, known(stream, SLOT_PACKET_SIZE, rest));
    *packet_bits = known(stream, SLOT_PACKET_SIZE, (*content_bits + 7) / 8 * 8);
    /* A packet that was open when its machine crashed has 0 for its end. */
    uint64_t end = known(stream, SLOT_END, 0) ?: UINT64_MAX;
    return !decoder->overrun && decoder->at <= *content_bits && *content_bits <= *packet_bits &&
           *packet_bits > 0 && *packet_bits % 8 == 0 && known(stream, SLOT_BEGIN, 0) <= end;
}

/* Sets `next_offset` to the next magic number from `search_offset` on, or to the file's end. */
static struct error *search(struct ctf_stream *stream)
{
    const struct ctf_field *field = stream->metadata->trace.known[SLOT_MAGIC];
    uint32_t magic =
        field && field->byte_order == CTF_BIG ? __builtin_bswap32(PACKET_MAGIC) : PACKET_MAGIC;
    uint64_t size = PROBE_SIZE;

    stream->next_offset = stream->file->size;
    for (uint64_t offset = stream->search_offset; field && offset < stream->file->size;
         offset += size - sizeof(magic), size = MIN(2 * size, SEARCH_SIZE)) {
        TRY(load(stream, offset, size));
        const char *found = memmem(stream->packet.data, stream->packet.size, &magic, sizeof(magic));
        if (found) {
            stream->next_offset = offset + (uint64_t)(found - stream->packet.data);
            stream->search_offset = stream->next_offset + 1;
            break;
        }
    }
    return NULL;
}

static struct error *enter_packet(struct ctf_stream *stream, uint64_t content_bits,
                                  uint64_t packet_bits)
{
    struct ctf_decoder *decoder = &stream->decoder;
    const struct ctf_field *begin = stream->class->known[SLOT_BEGIN];
    const struct ctf_field *end = stream->class->known[SLOT_END];
    uint64_t offset = stream->next_offset;

    if (content_bits > decoder->end) {
        TRY(load(stream, offset, content_bits / 8 + 1));
        ctf_spend(decoder, stream->packet.size); /* damaged packets may overlap */
    }
    stream->is_in_packet = stream->has_had_packet = true;
    stream->is_packet_cut = content_bits > decoder->end;
    decoder->end = MIN(decoder->end, content_bits);
    decoder->at = MIN(decoder->at, decoder->end);
    stream->search_offset = offset + MAX(decoder->end / 8, 1);
    stream->next_offset = offset + packet_bits / 8;
    adopt_clock(stream, stream->class->clock);
    if (begin)
        ctf_set_clock(decoder, decoder->slots[SLOT_BEGIN], begin->bits);
    /* Some versions of LTTng end a packet a moment before its last event. */
    if (!end || end->bits < 64 || decoder->slots[SLOT_END] == 0 ||
        __builtin_add_overflow(decoder->slots[SLOT_END], stream->clock.frequency,
                               &stream->latest_clock))
        stream->latest_clock = UINT64_MAX;
    if (stream->first_time == INT64_MAX && begin)
        stream->first_time = stream->time = time_of_clock(stream);
    return NULL;
}

/* A packet that claims to reach past the file's end is cut, unless another follows it after all. */
static struct error *account_for_overhang(struct ctf_stream *stream)
{
    TRY(search(stream));
    if (stream->next_offset < stream->file->size)
        stream->shared->info->damaged_parts++;
    else
        stream->shared->info->is_cut = true;
    return NULL;
}

static struct error *check_steps(const struct ctf_stream *stream)
{
    if (LIKELY(stream->decoder.steps_left > 0))
        return NULL;
    return error_context(error_limit(MAX_CTF_STEPS), "%s", stream->file->path);
}

/* Leaves `is_in_packet` false at the file's end. */
static struct error *open_packet(struct ctf_stream *stream)
{
    struct source_info *info = stream->shared->info;
    uint64_t content_bits, packet_bits;

    if (stream->next_offset > stream->file->size)
        TRY(account_for_overhang(stream));
    for (bool is_lost = false; stream->next_offset < stream->file->size; is_lost = true) {
        TRY(check_steps(stream));
        TRY(load(stream, stream->next_offset, PROBE_SIZE));
        if (read_preamble(stream, &content_bits, &packet_bits))
            return enter_packet(stream, content_bits, packet_bits);
        if (stream->decoder.overrun && stream->packet.size < PROBE_SIZE && !is_lost)
            info->is_cut = true;
        else
            info->damaged_parts += !is_lost;
        stream->search_offset += stream->search_offset == stream->next_offset;
        TRY(search(stream));
    }
    buffer_deinit(&stream->packet);
    return NULL;
}

/* Compares the packet's counters with those of the one before it. */
static struct error *close_packet(struct ctf_stream *stream)
{
    struct ctf_shared *shared = stream->shared;
    const struct ctf_field *counter = stream->class->known[SLOT_DISCARDED];
    uint64_t sequence = known(stream, SLOT_SEQUENCE, 0);
    uint64_t discarded = known(stream, SLOT_DISCARDED, 0);
    uint64_t key = (uintptr_t)stream;
    struct ctf_counters *before;

    stream->is_in_packet = false;
    if (stream->class->known[SLOT_INSTANCE] && stream->metadata->has_uuid)
        key = load_u64(stream->metadata->uuid) ^ stream->class->id << 32 ^
              known(stream, SLOT_INSTANCE, 0);
    TRY(vec_entry(&shared->counters, &shared->counter_numbers, key, &before));
    /* A snapshot starts in the middle, and what was discarded before it is no loss of its own. */
    bool follows = sequence == 0 || (before->packets > 0 && sequence >= before->packets);
    if (follows && counter)
        stream->lost = (discarded - before->discarded) & (UINT64_MAX >> (64 - counter->bits));
    if (stream->lost > UINT32_MAX) { /* a counter that went back, or one beyond all reason */
        shared->info->damaged_parts += stream->lost <= INT64_MAX;
        stream->lost = 0;
    }
    /* Packets are missing, and not because they were found damaged. */
    if (follows && before->damaged_parts == shared->info->damaged_parts &&
        sequence > before->packets)
        shared->info->damaged_parts += MIN(sequence - before->packets, UINT32_MAX);
    *before = (struct ctf_counters){sequence + 1, discarded, shared->info->damaged_parts};
    return NULL;
}

/* Nothing marks the start of an event, so the rest of the packet is lost with this one. */
static void abandon_packet(struct ctf_stream *stream)
{
    struct ctf_decoder *decoder = &stream->decoder;

    stream->shared->info->damaged_parts += !(stream->is_packet_cut && decoder->overrun);
    if (stream->is_packet_cut)
        stream->search_offset -= (decoder->end - stream->event_start) / 8;
    decoder->at = decoder->end;
}

static const struct ctf_class *find_event_class(const struct ctf_stream *stream, uint64_t id)
{
    const struct ctf_metadata *metadata = stream->metadata;
    const struct ctf_class *events = metadata->events.items;

    /* Tracers number their events in the order of the metadata. */
    if (id < metadata->events.count && events[id].id == id &&
        events[id].stream_id == stream->class->id)
        return &events[id];
    const uint64_t *index =
        map_find(&metadata->event_indices, map_pair((uint32_t)stream->class->id, (uint32_t)id));
    return index && id <= UINT32_MAX ? &events[*index] : NULL;
}

static void read_event_header(struct ctf_stream *stream)
{
    struct ctf_decoder *decoder = &stream->decoder;
    uint64_t clock = decoder->clock;

    stream->event_start = decoder->at;
    ctf_skip(decoder, stream->class->scopes[SCOPE_EVENT_HEADER]);
    const struct ctf_class *event = find_event_class(stream, known(stream, SLOT_EVENT_ID, 0));
    if (UNLIKELY(decoder->overrun || !event || decoder->clock > stream->latest_clock)) {
        decoder->clock = clock;
        return abandon_packet(stream);
    }
    stream->event = event;
    stream->time = time_of_clock(stream);
}

static struct error *start(struct ctf_stream *stream)
{
    TRY_ALLOC(stream->decoder.slots = calloc(stream->metadata->slot_count, sizeof(uint64_t)));
    adopt_clock(stream, stream->metadata->clocks.items);
    stream->decoder.steps_left = FREE_STEPS + MAX_CTF_STEPS * stream->file->size;
    stream->first_time = INT64_MAX;
    return NULL;
}

struct error *ctf_stream_advance(struct ctf_stream *stream)
{
    stream->event = NULL;
    stream->lost = 0;
    if (UNLIKELY(!stream->decoder.slots))
        TRY(start(stream));
    while (ctf_stream_has_ended(stream)) {
        if (UNLIKELY(!stream->is_in_packet)) {
            TRY(open_packet(stream));
            if (!stream->is_in_packet)
                return check_steps(stream);
        }
        if (LIKELY(stream->decoder.at < stream->decoder.end))
            read_event_header(stream);
        else
            TRY(close_packet(stream));
    }
    return NULL;
}

bool ctf_stream_read_event(struct ctf_stream *stream, struct buffer *scratch, struct event *event)
{
    struct ctf_field *const *scopes = stream->event->scopes;
    struct ctf_decoder *decoder = &stream->decoder;

    ctf_skip(decoder, scopes[SCOPE_STREAM_CONTEXT]);
    ctf_skip(decoder, scopes[SCOPE_EVENT_CONTEXT]);
    if (scratch) {
        ctf_decode(decoder, scopes[SCOPE_PAYLOAD], scratch);
        event->payload = (const uint8_t *)scratch->data;
        event->size = (uint32_t)scratch->size;
    } else {
        size_t start = MIN(decoder->at + 7, decoder->end) / 8;
        ctf_skip(decoder, scopes[SCOPE_PAYLOAD]);
        event->payload = decoder->packet + start;
        event->size = (uint32_t)MIN(decoder->at / 8 - start, UINT32_MAX);
    }
    if (LIKELY(!decoder->overrun && decoder->at > stream->event_start))
        return true;
    abandon_packet(stream);
    return false;
}
