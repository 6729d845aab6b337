/* Many small allocations that are freed together. Zero-initialised, it is empty. */
#pragma once

#include "base/buffer.h"

struct arena {
    struct arena_block *newest;
    size_t used; /* of the newest block */
};

void arena_deinit(struct arena *arena);

/* Forgets every allocation, but keeps a block for the next ones. */
void arena_reset(struct arena *arena);

/* Zeroed memory, aligned for pointers and 64-bit numbers. All of these give NULL without memory. */
void *arena_array(struct arena *arena, size_t count, size_t item_size);
#define arena_new(arena, type) ((type *)arena_array(arena, 1, sizeof(type)))

/* A copy of the bytes, followed by a NUL. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_string(struct arena *arena, const char *string);
PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);

/* Moves the text that has been built into the arena, and clears the buffer. */
MUST_USE struct error *arena_take_text(struct arena *arena, struct buffer *buffer,
                                       const char **text);
