/* Counts allocations that agree in thread, stack, type and size, so that they make one event. */
#pragma once

#include "outbox.h"

enum {
    TICK_SLOTS = 1 << 13,
    TICK_WORDS = 1 << 17,
};

/* Set `outbox` and `lock`, and leave the rest zero. Any thread may use it. */
struct tick_counts {
    struct outbox *outbox;
    pthread_mutex_t lock; /* never held in a call to the runtime */
    size_t used_words;
    struct counted_tick *slots[TICK_SLOTS]; /* by key; one that is pushed out is still sent */
    uint64_t words[TICK_WORDS];             /* the entries, one after another */
};

/* False if the key, a hash of all that must agree, is not there. */
bool tick_counts_add(struct tick_counts *tick_counts, uint64_t key);

/* Enters the tick for one object. */
void tick_counts_enter(struct tick_counts *tick_counts, uint64_t key, const struct outgoing *tick,
                       uint64_t object_size);

/* Offers what has been counted to the outbox, and forgets it. */
void tick_counts_flush(struct tick_counts *tick_counts);
