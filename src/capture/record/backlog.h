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

static inline void backlog_discard(struct backlog *backlog)
{
    backlog->parsed = backlog->bytes.size;
}

/* Where to receive up to `size` bytes, which the caller then adds to `bytes.size`; or NULL. */
void *backlog_room(struct backlog *backlog, size_t size);

/* As a stream's read. Until the sender `has_ended`, finding nothing is backlog_nothing_yet(). */
MUST_USE struct error *backlog_read(struct backlog *backlog, bool has_ended, void *into,
                                    size_t capacity, size_t *size);

/* It has the errnum EAGAIN, after which a nettrace reader may be asked again. */
MUST_USE struct error *backlog_nothing_yet(void);
