/* Garbage collections and the pauses that they cause, pieced together from their events. */
#pragma once

#include "analysis/trace.h"
#include "base/pin.h"

enum collection_kind {
    COLLECTION_BLOCKING,
    COLLECTION_BACKGROUND,
    COLLECTION_FOREGROUND, /* a blocking one, during a background one */
};

enum {
    OLDEST_GENERATION = 2
};

/* Bytes of objects, without the gaps between them, where the program allocates. */
struct nursery {
    uint64_t small; /* generation 0 */
    uint64_t large; /* the large and the pinned object heap */
    uint64_t large_with_gaps;
};

struct collection {
    uint32_t process;
    uint32_t number;
    uint32_t generation;
    enum collection_kind kind;
    const char *reason;
    uint32_t site; /* of the thread that triggered it */
    uint64_t tid;
    struct period period;
    int64_t pause; /* a background collection's two together */
    bool is_picked;
    bool has_ended;
    bool has_paused;
    bool has_stats;      /* the next two */
    uint64_t size_after; /* of all generations, with their gaps */
    uint64_t promoted;
    bool has_history; /* the next four */
    uint64_t size_before;
    struct nursery before;
    struct nursery after;
    uint64_t budget; /* what generation 0 may take after it, before the next is due */
    uint64_t ticked; /* by allocation ticks since the collection before; 0 if unknown */
    bool has_allocated;
    bool is_allocated_low; /* a background collection has freed an unknown part */
    uint64_t allocated;    /* since the collection before */
    int64_t allocated_in;
};

/* One stop of all managed threads, from the request to the restart. */
struct pause {
    struct period period;
    uint64_t tid;
    size_t collection; /* the last that it served */
};

/* Zero-initialised, it may be deinitialised. */
struct collections {
    struct trace *trace;
    VEC(struct collection) all; /* in the order of their starts, picked or not */
    VEC(struct pause) pauses;
    VEC(struct collector) collectors; /* by process */
    struct interner reasons;
    struct pin pin;
};

/* Subscribes to the trace's events. The filters pick a collection by its GCStart. */
MUST_USE struct error *collections_init(struct collections *collections, struct trace *trace);
void collections_deinit(struct collections *collections);

const char *collection_kind_name(enum collection_kind kind);
