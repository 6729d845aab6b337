/*
 * A growable array of numbers, each in as few bytes as the largest of them needs. It is for the
 * arrays that have an item for every object of a heap. Zero-initialised, it is empty.
 */
#pragma once

#include "base/cursor.h"

struct packed {
    uint8_t *bytes; /* with room for a whole word at the last item */
    size_t count;
    size_t capacity;
    size_t width;
    uint64_t largest; /* that fits in `width` bytes */
};

void packed_deinit(struct packed *array);

/* Makes room for `wanted` items in all, of values up to `largest`. */
MUST_USE struct error *packed_reserve(struct packed *array, size_t wanted, uint64_t largest);

static inline uint64_t packed_get(const struct packed *array, size_t index)
{
    return load_u64(array->bytes + index * array->width) & array->largest;
}

/*
 * The value must fit, as one does that is no larger than any in the array. The usual widths get a
 * store of their own, since one that overlaps the next item stalls a loop that reads that next.
 */
static inline void packed_set(struct packed *array, size_t index, uint64_t value)
{
    uint8_t *item = array->bytes + index * array->width;

    if (array->width == 4)
        memcpy(item, &value, 4);
    else if (array->width == 2)
        memcpy(item, &value, 2);
    else if (array->width == 3)
        memcpy(item, &value, 3);
    else
        memcpy(item, &(uint64_t){(load_u64(item) & ~array->largest) | value}, sizeof(value));
}

/* The two runs of items may overlap. */
static inline void packed_move(struct packed *array, size_t to, size_t from, size_t count)
{
    memmove(array->bytes + to * array->width, array->bytes + from * array->width,
            count * array->width);
}

static inline MUST_USE struct error *packed_push(struct packed *array, uint64_t value)
{
    if (UNLIKELY(array->count == array->capacity || value > array->largest))
        TRY(packed_reserve(array, array->count + 1, value));
    memcpy(array->bytes + array->count++ * array->width, &value, sizeof(value));
    return NULL;
}
