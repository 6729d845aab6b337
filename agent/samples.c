#include "samples.h"

#include <sys/eventfd.h>

#include "base/cursor.h"
#include "events.h"
#include "host.h"

struct waiting_sample {
    struct event_type type;
    struct outgoing sample;
    uint32_t slot;
    uint64_t addresses[]; /* and then the payload */
};

struct sample_layout sample_read(const struct outgoing *sample)
{
    struct cursor payload = cursor_over(sample->payload, sample->size);
    bool is_tick = sample->type->id == ALLOCATION_TICK;
    struct sample_layout layout;

    cursor_take(&payload, is_tick ? 4 : 0); /* AllocationAmount */
    layout.kind = cursor_u32(&payload);
    cursor_take(&payload, is_tick ? 2 + 8 : 2); /* ClrInstanceID, and AllocationAmount64 */
    layout.class = cursor_u64(&payload);
    layout.name_start = (uint32_t)cursor_offset(&payload);
    while (cursor_u16(&payload))
        continue;
    layout.name_end = (uint32_t)cursor_offset(&payload);
    cursor_take(&payload, is_tick ? 4 : 0); /* HeapIndex */
    layout.object = cursor_u64(&payload);
    cursor_take(&payload, is_tick ? 8 : 8 + 8); /* ObjectSize, and SampledByteOffset */
    if (payload.overrun || cursor_left(&payload) > 0)
        layout.class = layout.object = 0;
    return layout;
}

void samples_send(struct samples *samples, const struct outgoing *sample, uint32_t slot)
{
    const struct outgoing events[] = {*sample, {&object_followed, &slot, sizeof(slot)}};
    bool was_sent = outbox_offer(samples->outbox, events, slot == NO_SLOT ? 1 : 2);

    if (slot != NO_SLOT)
        tracked_objects_settle(samples->tracked, slot, was_sent);
}

/* Whether the type, or one of its arguments, comes without a namespace. */
static bool may_be_nested(const struct outgoing *sample, struct sample_layout layout)
{
    bool has_letter = false;
    bool has_dot = false;

    for (uint32_t at = layout.name_start; at < layout.name_end; at += sizeof(char16_t)) {
        char16_t unit = load_u16((const uint8_t *)sample->payload + at);
        bool is_end = unit == '[' || unit == ']' || unit == ',' || unit == 0;
        if (is_end && has_letter && !has_dot)
            return true;
        has_dot = !is_end && (has_dot || unit == '.');
        has_letter = !is_end;
        if (unit == '<')
            return true; /* the compiler's own, which may quote a name with dots */
    }
    return false;
}

static bool is_complete(const struct name *name)
{
    for (uint32_t i = 0; i < name->length; i++) {
        if (name->units[i] == UNKNOWN_CLASS[0])
            return false;
    }
    return name->length < LONGEST_NAME - 1;
}

static void send_as(struct samples *samples, struct outgoing sample, uint32_t slot,
                    const struct name *name)
{
    struct sample_layout layout = sample_read(&sample);
    size_t rest = sample.size - layout.name_end;
    char payload[LARGEST_TICK];

    if (is_complete(name)) {
        memcpy(payload, sample.payload, layout.name_start);
        memcpy(payload + layout.name_start, name->units, name_size(name));
        memcpy(payload + layout.name_start + name_size(name),
               (const char *)sample.payload + layout.name_end, rest);
        sample.payload = payload;
        sample.size = layout.name_start + name_size(name) + rest;
    }
    samples_send(samples, &sample, slot);
}

static size_t words_for(const struct outgoing *sample)
{
    return sample->stack.depth + (sizeof(struct waiting_sample) + sample->size) / sizeof(uint64_t) +
           1;
}

static bool let_wait(struct samples *samples, const struct outgoing *sample, uint32_t slot)
{
    size_t depth = sample->stack.depth;
    uint64_t tid = host_this_thread();

    pthread_mutex_lock(&samples->lock);
    struct waiting_room *room = &samples->rooms[samples->waiting];
    bool is_first = room->used == 0;
    bool has_room = room->used + words_for(sample) <= WAITING_WORDS;
    if (has_room) {
        struct waiting_sample *kept = (void *)&room->words[room->used];
        *kept = (struct waiting_sample){
            *sample->type,
            {&kept->type, kept->addresses + depth, sample->size, {kept->addresses, depth}, tid},
            slot,
        };
        memcpy(kept->addresses, sample->stack.addresses, depth * sizeof(uint64_t));
        memcpy(kept->addresses + depth, sample->payload, sample->size);
        room->used += words_for(sample);
    }
    pthread_mutex_unlock(&samples->lock);
    if (is_first)
        eventfd_write(samples->wake_fd, 1);
    return has_room;
}

void samples_pass_on(struct samples *samples, const struct outgoing *sample, uint32_t slot)
{
    struct sample_layout layout = sample_read(sample);
    bool needs_name = layout.class && may_be_nested(sample, layout);
    struct name name;

    if (needs_name && type_names_recall(samples->names, layout.class, &name))
        send_as(samples, *sample, slot, &name);
    else if (!needs_name || !let_wait(samples, sample, slot))
        samples_send(samples, sample, slot);
}

void samples_serve(struct samples *samples)
{
    pthread_mutex_lock(&samples->serving);
    pthread_mutex_lock(&samples->lock);
    struct waiting_room *room = &samples->rooms[samples->waiting];
    samples->waiting ^= 1;
    pthread_mutex_unlock(&samples->lock);

    for (size_t at = 0; at < room->used;) {
        const struct waiting_sample *kept = (void *)&room->words[at];
        struct name name;
        type_names_get(samples->names, sample_read(&kept->sample).class, &name);
        send_as(samples, kept->sample, kept->slot, &name);
        at += words_for(&kept->sample);
    }
    room->used = 0;
    pthread_mutex_unlock(&samples->serving);
}
