/*
 * Gives a file's records in time order. Each buffer is in order, but is written only once it is
 * full. So buffers are opened by the time of their first record, wherever they lie, and merged.
 */
#pragma once

#include "base/vec.h"
#include "formats/etl/buffers.h"
#include "formats/etl/record.h"
#include "model/time_queue.h"

struct buffer_place {
    int64_t first_ticks;
    uint64_t offset;
};

/* Set `input`, add every buffer to `places`, and leave the rest zero. */
struct etl_order {
    struct input *input;
    VEC(struct buffer_place) places;
    size_t opened;    /* of the places */
    time_queue queue; /* of the open buffers, by their records */
    size_t open_bytes;
};

void etl_order_deinit(struct etl_order *order);

/* The record is valid until the next call, and NULL at the end. */
MUST_USE struct error *etl_order_next(struct etl_order *order, const struct etl_record **record,
                                      uint32_t *cpu);
