#include "output/escape.h"

#include <inttypes.h>

#include "base/unicode.h"

bool is_control_character(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void append_escape(struct buffer *out, uint32_t character)
{
    if (character == '\n')
        buffer_puts(out, "\\n");
    else if (character == '\r')
        buffer_puts(out, "\\r");
    else if (character == '\t')
        buffer_puts(out, "\\t");
    else
        buffer_printf(out, character < 0x100 ? "\\x%02" PRIx32 : "\\u%04" PRIx32, character);
}

void escape_controls(struct buffer *out, const char *text, size_t size, const char *kept)
{
    for (const char *end = text + size; text < end;) {
        const char *plain = text;
        while (text < end && *text >= ' ' && *text < 0x7f)
            text++;
        buffer_append(out, plain, (size_t)(text - plain));
        if (text == end)
            break;

        uint32_t character = utf8_next(&text, end);
        bool is_kept = character > 0 && character < ' ' && strchr(kept, (int)character);
        if (is_control_character(character) && !is_kept)
            append_escape(out, character);
        else
            utf8_append(out, character);
    }
}

void escape_markup(struct buffer *out, const char *text, size_t size)
{
    static const char *const entities[] = {
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;", ['"'] = "&quot;",
        ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;",   ['>'] = "&gt;",
    };

    for (const char *end = text + size; text < end;) {
        const char *plain = text;
        while (text < end && *text >= ' ' && *text < 0x7f &&
               ((size_t)*text >= ARRAY_SIZE(entities) || !entities[(size_t)*text]))
            text++;
        buffer_append(out, plain, (size_t)(text - plain));
        if (text == end)
            break;

        uint32_t character = utf8_next(&text, end);
        if (character < ARRAY_SIZE(entities) && entities[character])
            buffer_puts(out, entities[character]);
        else if (is_control_character(character) || character == 0xfffe || character == 0xffff)
            append_escape(out, character); /* XML has no way to say most of these */
        else
            utf8_append(out, character);
    }
}
