/* Bytes that have been received, and wait to be parsed. Zero-initialised, it is empty. */
#pragma once

#include "base/buffer.h"

struct backlog {
    struct buffer bytes;
    size_t parsed;
};

static inline void backlog_deinit(struct backlog *backlog)
{
    buffer_deinit(&backlog->bytes);
    backlog->parsed = 0;
}

static inline size_t backlog_size(const struct backlog *backlog)
{
    return backlog->bytes.size - backlog->parsed;
}

/* Where to receive up to `size` bytes, which the caller then adds to `bytes.size`; or NULL. */
void *backlog_room(struct backlog *backlog, size_t size);

/* As a stream's read. Until the sender `has_ended`, finding nothing gives AGAIN. */
MUST_USE struct error *backlog_read(struct backlog *backlog, bool has_ended, void *into,
                                    size_t capacity, size_t *size);
