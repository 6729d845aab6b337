/*
 * Carries records from the thread that ETW calls to that of the loop, and puts them in order. Each
 * processor fills buffers of its own, so a record may come a second after later ones.
 */
#pragma once

#include <pthread.h>

#include "formats/etl/record.h"
#include "model/time_queue.h"

/* A copy of a record, for free(). */
struct etw_record {
    struct etl_record record;
    uint32_t cpu;
    size_t size;
    uint8_t bytes[]; /* what the record points to */
};

struct etw_inbox {
    bool keeps_order; /* of arrival, and then nothing is held back */
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    time_queue queue;
    size_t bytes;
    uint64_t arrivals;
    uint64_t dropped; /* for want of memory */
    int64_t newest_ticks;
    bool is_unlimited;
    bool is_closed;
    struct error *failure; /* once it is closed, it is the taker's */
};

void etw_inbox_init(struct etw_inbox *inbox, bool keeps_order);
void etw_inbox_deinit(struct etw_inbox *inbox);

/* Copies the record. It waits while the inbox is full, so that ETW's own buffers take the rest. */
void etw_inbox_put(struct etw_inbox *inbox, const struct etl_record *record, uint32_t cpu);

/* From now on nobody waits to put a record. */
void etw_inbox_lift_limit(struct etw_inbox *inbox);

/* Says that no more will come. It takes over the failure, which may be NULL. */
void etw_inbox_close(struct etw_inbox *inbox, struct error *failure);

struct inbox_state {
    uint64_t arrivals;
    uint64_t dropped;
    int64_t newest_ticks;
    bool is_closed;
};

struct inbox_state etw_inbox_state(struct etw_inbox *inbox);

/* The earliest record, if it is no later than `until_ticks` or cannot wait. Otherwise NULL. */
struct etw_record *etw_inbox_take(struct etw_inbox *inbox, int64_t until_ticks);
