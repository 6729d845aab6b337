#include "base/input.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>

enum {
    READ_SIZE = 128 << 10, /* it stays in the cache between the kernel's copy and our parse */
    LEAST_AHEAD = 8 << 10,
};

struct fd_stream {
    struct stream stream;
    int fd;
};

static struct error *fd_read(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    int fd = CONTAINER_OF(stream, struct fd_stream, stream)->fd;
    ssize_t result = TEMP_FAILURE_RETRY(read(fd, into, capacity));

    *size = result < 0 ? 0 : (size_t)result;
    return result < 0 ? error_os(errno, "cannot read") : NULL;
}

static struct error *fd_seek(struct stream *stream, uint64_t offset)
{
    int fd = CONTAINER_OF(stream, struct fd_stream, stream)->fd;

    return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? error_os(errno, "cannot seek") : NULL;
}

static void fd_destroy(struct stream *stream)
{
    struct fd_stream *file = CONTAINER_OF(stream, struct fd_stream, stream);

    close(file->fd);
    free(file);
}

struct error *stream_from_fd(int fd, struct stream **stream)
{
    struct fd_stream *file = malloc(sizeof(*file));

    if (!file) {
        close(fd);
        return error_no_memory();
    }
    bool seekable = lseek(fd, 0, SEEK_CUR) == 0;
    *file = (struct fd_stream){{fd_read, seekable ? fd_seek : NULL, fd_destroy}, fd};
    file->stream.seeks_quickly = seekable;
    *stream = &file->stream;
    return NULL;
}

struct memory_stream {
    struct stream stream;
    struct cursor whole;
    struct cursor rest;
};

static struct error *memory_read(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct cursor *rest = &CONTAINER_OF(stream, struct memory_stream, stream)->rest;

    *size = MIN(capacity, cursor_left(rest));
    cursor_copy(rest, into, *size);
    return NULL;
}

static struct error *memory_seek(struct stream *stream, uint64_t offset)
{
    struct memory_stream *memory = CONTAINER_OF(stream, struct memory_stream, stream);

    memory->rest = memory->whole;
    cursor_take(&memory->rest, offset);
    return NULL;
}

static void memory_destroy(struct stream *stream)
{
    free(CONTAINER_OF(stream, struct memory_stream, stream));
}

struct error *stream_from_memory(const void *bytes, size_t size, struct stream **stream)
{
    struct cursor whole = cursor_over(bytes, size);
    struct memory_stream *memory;

    TRY_ALLOC(memory = malloc(sizeof(*memory)));
    *memory = (struct memory_stream){{memory_read, memory_seek, memory_destroy}, whole, whole};
    *stream = &memory->stream;
    return NULL;
}

void stream_destroy(struct stream *stream)
{
    if (stream && stream->destroy)
        stream->destroy(stream);
}

void input_deinit(struct input *input)
{
    stream_destroy(input->stream);
    buffer_deinit(&input->window);
    *input = (struct input){0};
}

/* Reading far beyond a large piece only brings part of the next, which must then be moved. */
static struct error *fill(struct input *input, size_t wanted)
{
    struct buffer *window = &input->window;
    size_t added = 1;

    if (input->consumed > 0) {
        window->size -= input->consumed;
        memmove(window->data, window->data + input->consumed, window->size);
        input->consumed = 0;
    }
    input->ahead =
        wanted > LEAST_AHEAD ? LEAST_AHEAD : MIN(2 * input->ahead + LEAST_AHEAD, READ_SIZE);
    while (window->size < wanted && added > 0) {
        size_t size = MIN(wanted - window->size, READ_SIZE - input->ahead) + input->ahead;
        TRY_ALLOC(buffer_reserve(window, size));
        TRY(input->stream->read(input->stream, window->data + window->size, size, &added));
        window->size += added;
    }
    return NULL;
}

struct error *input_peek(struct input *input, size_t size, struct cursor *bytes)
{
    const struct buffer *window = &input->window;

    assert(input->consumed <= window->size);
    if (window->size - input->consumed < size)
        TRY(fill(input, size));
    *bytes = cursor_at_offset(window->data ? window->data + input->consumed : NULL,
                              window->size - input->consumed, input->offset);
    return NULL;
}

struct error *input_take(struct input *input, size_t size, struct cursor *bytes)
{
    struct cursor ahead;

    TRY(input_peek(input, size, &ahead));
    *bytes = cursor_slice(&ahead, size);
    if (bytes->overrun)
        return error_of_kind(ERROR_TRUNCATED, "cut short at offset %" PRIu64, ahead.end_offset);
    input_consume(input, size);
    return NULL;
}

struct error *input_seek(struct input *input, uint64_t offset)
{
    if (!input->stream->seek)
        return error_new("cannot seek in a pipe");
    TRY(input->stream->seek(input->stream, offset));
    buffer_clear(&input->window);
    input->consumed = input->ahead = 0;
    input->offset = offset;
    return NULL;
}
