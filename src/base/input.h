/* A stream of bytes with a window to look ahead in, whether from a file, a socket or an archive. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Where the bytes come from. Implementations embed it. */
struct stream {
    /* Waits for at least one byte. Reading none means the end. */
    struct error *(*read)(struct stream *stream, void *into, size_t capacity, size_t *size);
    /* NULL if the stream only goes forward. */
    struct error *(*seek)(struct stream *stream, uint64_t offset);
    /* NULL if there is nothing to free. */
    void (*destroy)(struct stream *stream);
    /* Only if it is live: waits at most `timeout` for a read to have something to give. */
    struct error *(*await)(struct stream *stream, int64_t timeout, bool *ready);
    bool seeks_quickly; /* more so than it reads, which an archive does not */
};

void stream_destroy(struct stream *stream);

/* Takes over the descriptor, also when it fails. */
MUST_USE struct error *stream_from_fd(int fd, struct stream **stream);

/* Borrows the bytes. */
MUST_USE struct error *stream_from_memory(const void *bytes, size_t size, struct stream **stream);

/* Set `stream`, which the input then owns, and leave the rest zero. */
struct input {
    struct stream *stream;
    struct buffer window;
    size_t consumed;       /* of the window */
    size_t ahead;          /* how much more than it needed it last asked for */
    uint64_t offset;       /* of the next byte, in the stream */
    uint64_t archive_size; /* of what the stream was unpacked from, if that is known */
};

void input_deinit(struct input *input);

/*
 * Shows at least the next `size` bytes, or all that are left, without consuming them. They are
 * valid until the next peek or take. The window grows only as bytes arrive, so `size` may come
 * straight from the file.
 */
MUST_USE struct error *input_peek(struct input *input, size_t size, struct cursor *bytes);

/* Steps over bytes that a peek has shown. */
static inline void input_consume(struct input *input, size_t size)
{
    input->consumed += size;
    input->offset += size;
}

/* Consumes exactly `size` bytes. With fewer left, it consumes none: ERROR_TRUNCATED. */
MUST_USE struct error *input_take(struct input *input, size_t size, struct cursor *bytes);

MUST_USE struct error *input_seek(struct input *input, uint64_t offset);
