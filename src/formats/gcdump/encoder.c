#include "formats/gcdump/encoder.h"

#include "base/unicode.h"
#include "formats/gcdump/format.h"

/* Strings are UTF-16, with each unit, a surrogate too, encoded as UTF-8 would a character. */
static void encode_unit(struct buffer *out, uint16_t unit)
{
    if (unit >= 0x800) {
        buffer_u8(out, 0xe0 | unit >> 12);
        buffer_u8(out, 0x80 | (unit >> 6 & 0x3f));
    } else if (unit >= 0x80) {
        buffer_u8(out, (uint8_t)(0xc0 | unit >> 6));
    }
    buffer_u8(out, (uint8_t)(unit < 0x80 ? unit : 0x80 | (unit & 0x3f)));
}

void encode_string(struct buffer *out, const char *string)
{
    CLEANUP(buffer_deinit) struct buffer utf16 = {0};

    if (!string) {
        buffer_u32(out, (uint32_t)NULL_STRING);
        return;
    }
    utf16_from_utf8(&utf16, string);
    out->failed |= utf16.failed;
    if (out->failed)
        return;

    size_t length = utf16.size / sizeof(uint16_t) - 1;
    buffer_u32(out, (uint32_t)length);
    for (size_t i = 0; i < length; i++)
        encode_unit(out, load_u16(utf16.data + i * sizeof(uint16_t)));
}

void encode_float(struct buffer *out, float number)
{
    buffer_append(out, &number, sizeof(number));
}

void encode_begin(struct buffer *out, const char *class, uint32_t version, uint32_t oldest_reader)
{
    buffer_u8(out, TAG_BEGIN);
    buffer_u8(out, TAG_BEGIN);
    buffer_u8(out, TAG_NULL);
    buffer_u32(out, version);
    buffer_u32(out, oldest_reader);
    encode_string(out, class);
    encode_end(out);
}

void encode_end(struct buffer *out)
{
    buffer_u8(out, TAG_END);
}
