/*
 * Follows sampled objects through collections, each by a weak handle. An object's address is used
 * only in the call that reports its allocation, and is never kept.
 */
#pragma once

#include "outbox.h"

#define NO_SLOT UINT32_MAX

enum {
    /* At a sample for every 100 KB, they stand for 13 GB that are alive or not yet collected. */
    MOST_FOLLOWED = 1 << 17
};

/* Set `runtime` and `lock`, and leave the rest zero. */
struct tracked_objects {
    struct runtime *runtime;
    struct outbox *news;       /* if set, a sweep tells it of new survivors, and of their deaths */
    atomic_uint collections;   /* that have started */
    atomic_uint finished;      /* how many had, when one last ended */
    atomic_uint full_started;  /* the number of the latest full one */
    atomic_uint full_finished; /* and of the latest that has ended */
    uint32_t swept_at;         /* what those came to */
    atomic_uint_fast64_t unfollowed;

    pthread_mutex_t lock; /* for the next three; never held in a call to the runtime */
    uint32_t used;
    uint32_t free_count;
    uint32_t free_slots[MOST_FOLLOWED];

    struct tracked_object {
        uintptr_t handle;
        uintptr_t noted_address; /* only for the reader of a snapshot */
        uint32_t born;           /* after that many collections */
        float scale;             /* for the weight of its sample */
        atomic_bool is_settled;
        bool is_large;
        bool was_told; /* of, as a survivor */
    } slots[MOST_FOLLOWED];
};

/* On the allocating thread. NO_SLOT means that there is no room, which is counted. */
uint32_t tracked_objects_add(struct tracked_objects *tracked, uintptr_t object, bool is_large,
                             float scale);

/* Follows it from now on if its sample has got into the trace, and otherwise lets it go. */
void tracked_objects_settle(struct tracked_objects *tracked, uint32_t slot, bool was_sent);

void tracked_objects_note_collection(struct tracked_objects *tracked, bool is_full, bool has_ended);

/* The rest is for one thread at a time. This one frees the handles of objects that have died. */
void tracked_objects_sweep(struct tracked_objects *tracked);

/* While the runtime is suspended. */
void tracked_objects_note_addresses(struct tracked_objects *tracked);

enum survivor_addresses {
    NO_ADDRESSES,
    PRESENT_ADDRESSES, /* only in the pause of a heap walk */
    NOTED_ADDRESSES,   /* of all that were not yet collected then */
};

/* Writes an event for each survivor. */
void tracked_objects_report(struct tracked_objects *tracked, struct outbox *outbox,
                            enum survivor_addresses addresses);

/* Frees every handle. All must have been settled. */
void tracked_objects_release(struct tracked_objects *tracked);
