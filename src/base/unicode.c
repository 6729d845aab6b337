#include "base/unicode.h"

#include "base/cursor.h"

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    FIRST_SUPPLEMENTARY = 0x10000,
    LAST_CHARACTER = 0x10ffff,
};

static bool is_surrogate(uint32_t unit, uint32_t kind)
{
    return unit >> SURROGATE_BITS == kind >> SURROGATE_BITS;
}

static bool is_character(uint32_t code)
{
    return code <= LAST_CHARACTER && !is_surrogate(code, HIGH_SURROGATES) &&
           !is_surrogate(code, LOW_SURROGATES);
}

uint32_t utf8_next(const char **at, const char *end)
{
    static const uint32_t least_with_tail[] = {0, 0x80, 0x800, FIRST_SUPPLEMENTARY};
    uint8_t lead = (uint8_t)(*at)[0];

    ++*at;
    if (lead < 0x80)
        return lead;
    int tail = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if (tail == 0 || lead >= 0xf8 || end - *at < tail)
        return REPLACEMENT_CHARACTER;

    uint32_t code = lead & (0x3fU >> tail);
    for (int i = 0; i < tail; i++) {
        if (!utf8_continues((*at)[i]))
            return REPLACEMENT_CHARACTER;
        code = code << 6 | ((*at)[i] & 0x3f);
    }
    if (code < least_with_tail[tail] || !is_character(code))
        return REPLACEMENT_CHARACTER;
    *at += tail;
    return code;
}

void utf8_append(struct buffer *out, uint32_t character)
{
    static const uint8_t lead_with_tail[] = {0, 0xc0, 0xe0, 0xf0};

    if (!is_character(character))
        character = REPLACEMENT_CHARACTER;
    int tail = (character >= 0x80) + (character >= 0x800) + (character >= FIRST_SUPPLEMENTARY);
    buffer_u8(out, (uint8_t)(lead_with_tail[tail] | character >> (6 * tail)));
    while (tail-- > 0)
        buffer_u8(out, (uint8_t)(0x80 | ((character >> (6 * tail)) & 0x3f)));
}

void utf8_append_valid(struct buffer *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *ascii = text;
        while (text < end && (uint8_t)*text < 0x80)
            text++;
        buffer_append(out, ascii, (size_t)(text - ascii));
        if (text < end)
            utf8_append(out, utf8_next(&text, end));
    }
}

void utf8_from_utf16(struct buffer *out, const void *utf16, size_t units)
{
    struct cursor cursor = cursor_over(utf16, 2 * units);

    while (cursor_left(&cursor) > 0) {
        uint32_t code = cursor_u16(&cursor);
        if (LIKELY(code < 0x80)) {
            buffer_u8(out, (uint8_t)code);
            continue;
        }
        if (is_surrogate(code, HIGH_SURROGATES) && cursor_left(&cursor) > 0 &&
            is_surrogate(load_u16(cursor.at), LOW_SURROGATES)) {
            code = FIRST_SUPPLEMENTARY + ((code - HIGH_SURROGATES) << SURROGATE_BITS) +
                   (cursor_u16(&cursor) - LOW_SURROGATES);
        }
        utf8_append(out, code);
    }
}

void utf16_from_utf8(struct buffer *out, const char *utf8)
{
    size_t size = strlen(utf8);
    const char *end = utf8 + size;

    /* Most text is ASCII to its end. */
    if (buffer_reserve(out, 2 * (size + 1))) {
        char *into = out->data + out->size;
        for (; utf8 < end && (uint8_t)*utf8 < 0x80; utf8++, into += 2)
            memcpy(into, &(uint16_t){(uint8_t)*utf8}, 2);
        out->size = (size_t)(into - out->data);
    }
    while (utf8 < end) {
        uint32_t code = utf8_next(&utf8, end);
        if (code >= FIRST_SUPPLEMENTARY) {
            code -= FIRST_SUPPLEMENTARY;
            buffer_u16(out, (uint16_t)(HIGH_SURROGATES + (code >> SURROGATE_BITS)));
            code = LOW_SURROGATES + code % (1 << SURROGATE_BITS);
        }
        buffer_u16(out, (uint16_t)code);
    }
    buffer_u16(out, 0);
}

/* wcwidth() needs a UTF-8 locale, which containers often lack; the large blocks are enough. */
unsigned character_width(uint32_t character)
{
    static const struct {
        uint32_t first, last;
        unsigned width;
    } blocks[] = {
        {0x0300, 0x036f, 0},   {0x1100, 0x115f, 2},   {0x200b, 0x200d, 0}, {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0}, {0xff00, 0xff60, 2},
        {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };

    for (size_t i = 0; i < ARRAY_SIZE(blocks) && character >= blocks[i].first; i++) {
        if (character <= blocks[i].last)
            return blocks[i].width;
    }
    return 1;
}
