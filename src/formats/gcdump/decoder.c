#include "formats/gcdump/decoder.h"

#include <inttypes.h>

#include "base/unicode.h"

enum {
    PIECE_SIZE = 64 << 10
};

void decoder_deinit(struct decoder *decoder)
{
    error_destroy(decoder->error);
    buffer_deinit(&decoder->text);
    map_deinit(&decoder->classes);
}

void decoder_fail(struct decoder *decoder, struct error *error)
{
    if (decoder->error)
        error_destroy(error);
    else
        decoder->error = error;
}

void decoder_reject(struct decoder *decoder, const char *what)
{
    decoder_fail(decoder, error_new("the heap dump is damaged: %s before offset %" PRIu64, what,
                                    decoder->input->offset));
}

struct cursor decode_bytes(struct decoder *decoder, size_t size)
{
    struct cursor bytes = cursor_over(NULL, 0);

    if (!decoder->error)
        decoder->error = input_take(decoder->input, size, &bytes);
    return bytes;
}

uint8_t decode_u8(struct decoder *decoder)
{
    struct cursor bytes = decode_bytes(decoder, sizeof(uint8_t));
    return cursor_u8(&bytes);
}

uint32_t decode_u32(struct decoder *decoder)
{
    struct cursor bytes = decode_bytes(decoder, sizeof(uint32_t));
    return cursor_u32(&bytes);
}

uint64_t decode_u64(struct decoder *decoder)
{
    struct cursor bytes = decode_bytes(decoder, sizeof(uint64_t));
    return cursor_u64(&bytes);
}

float decode_float(struct decoder *decoder)
{
    struct cursor bytes = decode_bytes(decoder, sizeof(float));
    return cursor_f32(&bytes);
}

uint32_t decode_count(struct decoder *decoder)
{
    uint32_t count = decode_u32(decoder);

    if (count <= INT32_MAX)
        return count;
    decoder_reject(decoder, "a negative count");
    return 0;
}

void decode_block(struct decoder *decoder, uint64_t size, struct buffer *block)
{
    while (size > 0 && !decoder->error) {
        struct cursor piece = decode_bytes(decoder, MIN(size, PIECE_SIZE));
        size -= cursor_left(&piece);
        if (block) {
            buffer_append(block, piece.at, cursor_left(&piece));
            decoder_fail(decoder, buffer_check(block));
        }
        decoder_fail(decoder, observer_check(decoder->observer));
    }
}

void decode_skip(struct decoder *decoder, uint64_t size)
{
    decode_block(decoder, size, NULL);
}

/* Strings are UTF-16, with each unit encoded as UTF-8 would a character. */
static uint16_t decode_unit(struct decoder *decoder)
{
    uint8_t first = decode_u8(decoder);

    if (first < 0x80)
        return first;

    unsigned unit = (first & 0x1fU) << 6 | (decode_u8(decoder) & 0x3f);
    return (uint16_t)(first < 0xe0 ? unit : unit << 6 | (decode_u8(decoder) & 0x3f));
}

const char *decode_string(struct decoder *decoder)
{
    CLEANUP(buffer_deinit) struct buffer utf16 = {0};
    int32_t length = (int32_t)decode_u32(decoder);

    if (length < NULL_STRING)
        decoder_reject(decoder, "a string of negative length");
    for (int32_t i = 0; i < length && !decoder->error; i++)
        buffer_u16(&utf16, decode_unit(decoder));
    buffer_clear(&decoder->text);
    if (utf16.size > 0)
        utf8_from_utf16(&decoder->text, utf16.data, utf16.size / sizeof(uint16_t));
    decoder_fail(decoder, buffer_check(&utf16));
    decoder_fail(decoder, buffer_check(&decoder->text));
    return buffer_string(&decoder->text);
}

bool decode_tag_if(struct decoder *decoder, enum tag tag)
{
    struct cursor ahead;

    if (!decoder->error)
        decoder->error = input_peek(decoder->input, 1, &ahead);
    if (decoder->error || cursor_u8(&ahead) != tag)
        return false;
    input_consume(decoder->input, 1);
    return true;
}

static bool decode_begin_tag(struct decoder *decoder)
{
    if (decode_tag_if(decoder, TAG_NULL))
        return false;

    uint8_t tag = decode_u8(decoder);
    if (tag != TAG_BEGIN && tag != TAG_BEGIN_PRIVATE)
        decoder_reject(decoder, "no object begins");
    return !decoder->error;
}

/* A class is itself an object, of no class. Its later uses refer to the first. */
static struct class_version decode_class(struct decoder *decoder, const char *class)
{
    uint32_t offset = (uint32_t)decoder->input->offset;
    struct class_version found = {0};

    if (decode_tag_if(decoder, TAG_REFERENCE)) {
        const uint64_t *known = map_find(&decoder->classes, decode_u32(decoder));
        if (known)
            return (struct class_version){(uint32_t)(*known >> 32), (uint32_t)*known};
        decoder_reject(decoder, "a reference to no class");
        return found;
    }
    if (!decode_begin_tag(decoder) || decode_u8(decoder) != TAG_NULL)
        decoder_reject(decoder, "an object without a class");
    found.version = decode_u32(decoder);
    found.oldest_reader = decode_u32(decoder);
    if (strcmp(decode_string(decoder), class) != 0)
        decoder_reject(decoder, "an object of an unexpected class");
    decode_end(decoder);
    decoder_fail(decoder,
                 map_put(&decoder->classes, offset, map_pair(found.version, found.oldest_reader)));
    return found;
}

bool decode_begin(struct decoder *decoder, const char *class, struct class_version *version)
{
    *version = (struct class_version){0};
    if (!decode_begin_tag(decoder))
        return false;
    *version = decode_class(decoder, class);
    return !decoder->error;
}

void decode_end(struct decoder *decoder)
{
    while (!decoder->error) {
        uint8_t tag = decode_u8(decoder);
        if (tag == TAG_END)
            return;
        if (tag >= TAG_BYTE && tag <= TAG_INT64)
            decode_skip(decoder, 1U << (tag - TAG_BYTE));
        else if (tag == TAG_STRING)
            decode_string(decoder);
        else if (tag == TAG_BLOB)
            decode_skip(decoder, decode_count(decoder));
        else if (tag != TAG_NULL)
            decoder_reject(decoder, "an object does not end");
    }
}
