#include "base/unicode.h"

#include <assert.h>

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

bool is_character(uint32_t code)
{
    return code <= LAST_CHARACTER && !is_surrogate(code, HIGH_SURROGATES) &&
           !is_surrogate(code, LOW_SURROGATES);
}

static unsigned utf8_size(uint32_t character)
{
    return character < 0x80 ? 1 : character < 0x800 ? 2 : character < FIRST_SUPPLEMENTARY ? 3 : 4;
}

uint32_t utf8_next(const char **at, const char *end)
{
    assert(*at < end);
    const char *start = (*at)++;
    uint8_t first = (uint8_t)*start;
    if (first < 0x80)
        return first;

    unsigned size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2, taken = 1;
    uint32_t code = first & 0xffu >> size;
    for (; taken < size && start + taken < end && utf8_continues(start[taken]); taken++)
        code = code << 6 | (start[taken] & 0x3f);
    if (utf8_continues(*start) || taken < size || utf8_size(code) != size || !is_character(code))
        return REPLACEMENT_CHARACTER;
    *at = start + size;
    return code;
}

void utf8_append(struct buffer *out, uint32_t character)
{
    uint32_t code = is_character(character) ? character : REPLACEMENT_CHARACTER;
    unsigned size = utf8_size(code);
    uint8_t bytes[4];

    for (unsigned i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = (uint8_t)(size > 1 ? 0xff00u >> size | code : code);
    buffer_append(out, bytes, size);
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

    /* Most text is ASCII to its end. */
    if (units > 0 && buffer_reserve(out, units)) {
        const uint8_t *from = utf16;
        char *into = out->data + out->size;
        size_t count = 0;
        for (; count < units && load_u16(from + 2 * count) < 0x80; count++)
            into[count] = (char)from[2 * count];
        out->size += count;
        cursor_take(&cursor, 2 * count);
    }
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

/* Eight bytes at once, if all are ASCII. */
static bool widen_ascii(char *into, const char *from)
{
    uint8_t narrow __attribute__((vector_size(8)));
    typedef uint16_t units __attribute__((vector_size(16)));
    uint64_t word;

    memcpy(&word, from, sizeof(word));
    memcpy(&narrow, from, sizeof(narrow));
    units wide = __builtin_convertvector(narrow, units);
    memcpy(into, &wide, sizeof(wide));
    return !(word & UINT64_C(0x8080808080808080));
}

void utf16_from_utf8(struct buffer *out, const char *utf8)
{
    size_t size = strlen(utf8);
    const char *end = utf8 + size;

    /* Most text is ASCII to its end. */
    if (buffer_reserve(out, 2 * (size + 1))) {
        char *into = out->data + out->size;
        for (; end - utf8 >= 8 && widen_ascii(into, utf8); utf8 += 8)
            into += 16;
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
