#include "formats/archive.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/file.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16
};

struct gzip_stream {
    struct stream stream;
    struct input packed;
    z_stream inflater;
    struct growth growth;
};

static struct error *gzip_read(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct gzip_stream *gzip = CONTAINER_OF(stream, struct gzip_stream, stream);
    z_stream *inflater = &gzip->inflater;
    struct cursor packed;

    inflater->next_out = into;
    inflater->avail_out = (uInt)MIN(capacity, INT32_MAX);
    do {
        TRY(input_peek(&gzip->packed, 1, &packed));
        inflater->next_in = packed.at;
        inflater->avail_in = (uInt)cursor_left(&packed);
        int status = inflate(inflater, Z_NO_FLUSH);
        input_consume(&gzip->packed, cursor_left(&packed) - inflater->avail_in);
        *size = (size_t)(inflater->next_out - (uint8_t *)into);
        if (status == Z_STREAM_END)
            inflateReset(inflater); /* another member may follow */
        else if (status != Z_OK && status != Z_BUF_ERROR)
            return error_new("the gzip data is damaged: %s", inflater->msg ?: zError(status));
    } while (*size == 0 && cursor_left(&packed) > 0);
    gzip->growth.stored = gzip->packed.offset;
    return count_unpacked(&gzip->growth, *size);
}

static struct error *gzip_seek(struct stream *stream, uint64_t offset)
{
    struct gzip_stream *gzip = CONTAINER_OF(stream, struct gzip_stream, stream);

    TRY(input_seek(&gzip->packed, 0));
    inflateReset(&gzip->inflater);
    gzip->growth.grown = 0;
    return stream_skip(stream, offset);
}

static void gzip_destroy(struct stream *stream)
{
    struct gzip_stream *gzip = CONTAINER_OF(stream, struct gzip_stream, stream);

    inflateEnd(&gzip->inflater);
    input_deinit(&gzip->packed);
    free(gzip);
}

struct error *unpack_gzip(struct input *input)
{
    struct gzip_stream *gzip;

    TRY_ALLOC(gzip = malloc(sizeof(*gzip)));
    *gzip = (struct gzip_stream){
        .stream = {gzip_read, input->stream->seek ? gzip_seek : NULL, gzip_destroy},
        .packed = *input,
    };
    *input = (struct input){.stream = &gzip->stream};
    return inflateInit2(&gzip->inflater, GZIP_WINDOW_BITS) == Z_OK ? NULL : error_no_memory();
}

uint64_t gzip_stored_size(const struct stream *stream)
{
    return CONTAINER_OF(stream, const struct gzip_stream, stream)->packed.offset;
}

struct error *count_unpacked(struct growth *growth, uint64_t size)
{
    return error_hint(growth_add(growth, size),
                      "If you trust the archive, unpack it and name what it holds.");
}

struct error *stream_skip(struct stream *stream, uint64_t count)
{
    char dropped[16 << 10];

    for (size_t size = 1; count > 0 && size > 0; count -= size)
        TRY(stream->read(stream, dropped, MIN(count, sizeof(dropped)), &size));
    return NULL;
}

struct error *copy_to_scratch(struct input *input, int *fd)
{
    struct cursor bytes;

    TRY(open_scratch_file(temporary_directory(), fd));
    do {
        TRY(input_peek(input, 1, &bytes));
        int errnum = write_all(*fd, bytes.at, cursor_left(&bytes));
        if (errnum)
            return error_hint(error_os(errnum, "cannot keep a copy in %s", temporary_directory()),
                              "Name a file instead of a pipe, or set TMPDIR to a roomier place.");
        input_consume(input, cursor_left(&bytes));
    } while (cursor_left(&bytes) > 0);
    return lseek(*fd, 0, SEEK_SET) < 0 ? error_os(errno, "cannot seek") : NULL;
}
