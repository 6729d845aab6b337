/* Whatever has events to give, such as the streams of a trace, with the earliest first. */
#pragma once

#include "base/vec.h"

struct queued {
    int64_t time;
    uint64_t rank; /* decides between equal times */
    void *item;
};

/* A binary heap. Zero-initialised, it is empty, and vec_deinit() frees it. */
typedef VEC(struct queued) time_queue;

MUST_USE struct error *time_queue_add(time_queue *queue, struct queued added);

/* These three need a queue that is not empty. */
static inline void *time_queue_first(const time_queue *queue)
{
    return queue->items[0].item;
}

void time_queue_move_first(time_queue *queue, int64_t time);
void time_queue_remove_first(time_queue *queue);
