#include "output/text_layout.h"

#include "base/unicode.h"
#include "output/escape.h"

static size_t span_width(const char *text, const char *end)
{
    size_t width = 0;

    while (text < end)
        width += (uint8_t)*text < 0x80 ? (text++, 1) : character_width(utf8_next(&text, end));
    return width;
}

size_t text_width(const char *text)
{
    return span_width(text, text + strlen(text));
}

void text_fit(struct buffer *out, const char *text, size_t width)
{
    const char *end = text + strlen(text);
    /* No character has more columns than bytes. */
    size_t total = (size_t)(end - text) <= width ? 0 : span_width(text, end);

    if (total <= width) {
        buffer_puts(out, text);
        return;
    }
    size_t head = width / 2;
    size_t tail = total - (width - head - 1);
    bool is_marked = false;
    for (size_t column = 0; text < end;) {
        uint32_t character = utf8_next(&text, end);
        size_t next = column + character_width(character);
        if (next <= head || column >= tail) {
            utf8_append(out, character);
        } else if (!is_marked) {
            buffer_puts(out, "…");
            is_marked = true;
        }
        column = next;
    }
}

/* An indented word with a wide gap after it is a heading, which the rest hangs beside. */
static size_t hanging_indent(const char *text)
{
    size_t indent = strspn(text, " ");
    size_t heading_end = indent + strcspn(text + indent, " \n");
    size_t gap = strspn(text + heading_end, " ");

    return indent > 0 && gap > 1 ? span_width(text, text + heading_end) + gap : indent;
}

static void wrap_line(struct buffer *out, const char *text, const char *end, size_t width)
{
    size_t indent = hanging_indent(text);

    for (size_t column = 0; text < end;) {
        const char *word = text + strspn(text, " ");
        const char *word_end = word + strcspn(word, " \n");
        if (width > 0 && column > indent && column + span_width(text, word_end) > width) {
            buffer_putc(out, '\n');
            buffer_repeat(out, ' ', indent);
            column = indent;
            text = word;
        }
        escape_controls(out, text, (size_t)(word_end - text), "");
        column += span_width(text, word_end);
        text = word_end;
    }
    buffer_putc(out, '\n');
}

void text_wrap(struct buffer *out, const char *text, size_t width)
{
    do {
        const char *end = strchrnul(text, '\n');
        wrap_line(out, text, end, width);
        text = end;
    } while (*text++);
}
