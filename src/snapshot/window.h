/* A stretch of memory that is kept at hand, and slides to wherever the next read is. */
#pragma once

#include "base/cursor.h"
#include "snapshot/memory.h"

/* Set the first two members, and leave the rest zero. */
struct window {
    struct memory *memory;
    size_t capacity;
    uint64_t limit; /* if set, it reads ahead no further */
    uint64_t start;
    size_t size;
    uint8_t *bytes;
    struct error *error; /* once the source is lost; the owner checks it with window_check() */
};

void window_deinit(struct window *window);

/* For window_at(). */
const uint8_t *window_slide(struct window *window, uint64_t address, size_t size);

/* At most the capacity, and valid until the next call. NULL if the memory lacks any of them. */
static inline const uint8_t *window_at(struct window *window, uint64_t address, size_t size)
{
    uint64_t offset = address - window->start;

    if (LIKELY(offset < window->size && size <= window->size - offset))
        return window->bytes + offset;
    return window_slide(window, address, size);
}

/* A little-endian number of at most 8 bytes; 0 if the memory lacks it. */
static inline uint64_t window_number(struct window *window, uint64_t address, size_t size)
{
    const uint8_t *bytes = window_at(window, address, size);
    uint64_t number = 0;

    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static inline MUST_USE struct error *window_check(struct window *window)
{
    return TAKE(window->error);
}
