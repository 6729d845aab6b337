#include "formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "formats/archive.h"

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
