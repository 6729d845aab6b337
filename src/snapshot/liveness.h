/* Does to a graph what a full collection would do to its heap, but moves no address. */
#pragma once

#include "base/observer.h"
#include "model/heap_graph.h"

enum {
    MARKS_IN_WORD = 64
};

/* Zero-initialised, it may be deinitialised. */
struct liveness {
    struct heap_graph *graph; /* borrowed; its references may be NO_OBJECT */
    const struct observer *observer;
    uint64_t *marks; /* a bit for each object */
    VEC(uint32_t) pending;
    uint64_t dangling; /* references of live objects that lead to none */
};

MUST_USE struct error *liveness_init(struct liveness *liveness, struct heap_graph *graph,
                                     const struct observer *observer);
void liveness_deinit(struct liveness *liveness);

/* Marks all that the graph's roots retain. It may be called again once there are more. */
MUST_USE struct error *liveness_mark(struct liveness *liveness);

/* Marks every object, and drops the references that lead to none. */
void liveness_keep_all(struct liveness *liveness);

/* Takes the object as a root in the next liveness_mark(). */
MUST_USE struct error *liveness_keep(struct liveness *liveness, uint32_t object);

static inline bool is_live(const struct liveness *liveness, uint32_t object)
{
    return liveness->marks[object / MARKS_IN_WORD] >> object % MARKS_IN_WORD & 1;
}

/* Leaves only the marked objects, numbered afresh, and their roots. None may dangle. */
MUST_USE struct error *liveness_sweep(struct liveness *liveness);
