#include "tick_counts.h"

#include "events.h"
#include "host.h"

struct counted_tick {
    uint64_t key;
    uint64_t count;
    uint64_t object_size;
    uint64_t tid;
    uint32_t depth;
    uint32_t payload_size;
    uint64_t addresses[]; /* and then the payload */
};

static size_t words_for(size_t depth, size_t payload_size)
{
    return depth + (sizeof(struct counted_tick) + payload_size) / sizeof(uint64_t) + 1;
}

static void flush(struct tick_counts *tick_counts)
{
    for (size_t at = 0; at < tick_counts->used_words;) {
        struct counted_tick *entry = (void *)&tick_counts->words[at];
        void *payload = entry->addresses + entry->depth;
        const struct outgoing tick = {&allocation_tick,
                                      payload,
                                      entry->payload_size,
                                      {entry->addresses, entry->depth},
                                      entry->tid};

        tick_set_bytes(payload, entry->count * entry->object_size);
        outbox_offer(tick_counts->outbox, &tick, 1);
        tick_counts->slots[entry->key % TICK_SLOTS] = NULL;
        at += words_for(entry->depth, entry->payload_size);
    }
    tick_counts->used_words = 0;
}

bool tick_counts_add(struct tick_counts *tick_counts, uint64_t key)
{
    pthread_mutex_lock(&tick_counts->lock);
    struct counted_tick *entry = tick_counts->slots[key % TICK_SLOTS];
    bool is_there = entry && entry->key == key;
    if (is_there)
        entry->count++;
    pthread_mutex_unlock(&tick_counts->lock);
    return is_there;
}

void tick_counts_enter(struct tick_counts *tick_counts, uint64_t key, const struct outgoing *tick,
                       uint64_t object_size)
{
    size_t words = words_for(tick->stack.depth, tick->size);
    uint64_t tid = host_this_thread();

    pthread_mutex_lock(&tick_counts->lock);
    if (tick_counts->used_words + words > TICK_WORDS)
        flush(tick_counts);

    struct counted_tick *entry = (void *)&tick_counts->words[tick_counts->used_words];
    *entry = (struct counted_tick){
        key, 1, object_size, tid, (uint32_t)tick->stack.depth, (uint32_t)tick->size};
    memcpy(entry->addresses, tick->stack.addresses, entry->depth * sizeof(uint64_t));
    memcpy(entry->addresses + entry->depth, tick->payload, tick->size);
    tick_counts->slots[key % TICK_SLOTS] = entry;
    tick_counts->used_words += words;
    pthread_mutex_unlock(&tick_counts->lock);
}

void tick_counts_flush(struct tick_counts *tick_counts)
{
    pthread_mutex_lock(&tick_counts->lock);
    flush(tick_counts);
    pthread_mutex_unlock(&tick_counts->lock);
}
