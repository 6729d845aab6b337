#include "tally.h"

#include "events.h"
#include "host.h"

struct tally_entry {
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
    return depth + (sizeof(struct tally_entry) + payload_size) / sizeof(uint64_t) + 1;
}

static void flush(struct tally *tally)
{
    for (size_t at = 0; at < tally->used_words;) {
        struct tally_entry *entry = (void *)&tally->words[at];
        void *payload = entry->addresses + entry->depth;
        const struct outgoing tick = {&allocation_tick,
                                      payload,
                                      entry->payload_size,
                                      {entry->addresses, entry->depth},
                                      entry->tid};

        tick_set_bytes(payload, entry->count * entry->object_size);
        outbox_offer(tally->outbox, &tick, 1);
        tally->slots[entry->key % TALLY_SLOTS] = NULL;
        at += words_for(entry->depth, entry->payload_size);
    }
    tally->used_words = 0;
}

bool tally_count(struct tally *tally, uint64_t key)
{
    pthread_mutex_lock(&tally->lock);
    struct tally_entry *entry = tally->slots[key % TALLY_SLOTS];
    bool is_there = entry && entry->key == key;
    if (is_there)
        entry->count++;
    pthread_mutex_unlock(&tally->lock);
    return is_there;
}

void tally_enter(struct tally *tally, uint64_t key, const struct outgoing *tick,
                 uint64_t object_size)
{
    size_t words = words_for(tick->stack.depth, tick->size);
    uint64_t tid = host_this_thread();

    pthread_mutex_lock(&tally->lock);
    if (tally->used_words + words > TALLY_WORDS)
        flush(tally);

    struct tally_entry *entry = (void *)&tally->words[tally->used_words];
    *entry = (struct tally_entry){
        key, 1, object_size, tid, (uint32_t)tick->stack.depth, (uint32_t)tick->size};
    memcpy(entry->addresses, tick->stack.addresses, entry->depth * sizeof(uint64_t));
    memcpy(entry->addresses + entry->depth, tick->payload, tick->size);
    tally->slots[key % TALLY_SLOTS] = entry;
    tally->used_words += words;
    pthread_mutex_unlock(&tally->lock);
}

void tally_flush(struct tally *tally)
{
    pthread_mutex_lock(&tally->lock);
    flush(tally);
    pthread_mutex_unlock(&tally->lock);
}
