#include "output/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/unicode.h"
#include "output/escape.h"

static bool is_plain(char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* A byte that is not plain sets its highest bit in one of the terms, and no other byte does. */
static bool are_eight_plain(const char *text)
{
    const uint64_t each = UINT64_MAX / UINT8_MAX;
    uint64_t word = load_u64(text);

    return !((word | (word + each) | (word - each * ' ') | ((word ^ each * '"') - each) |
              ((word ^ each * '\\') - each)) &
             each * 0x80);
}

static const char *skip_plain(const char *text, const char *end)
{
    const char *start = text;

    while (end - text >= 8 && are_eight_plain(text))
        text += 8;
    if (end - text < 8 && text > start && are_eight_plain(end - 8))
        return end;
    while (text < end && is_plain(*text))
        text++;
    return text;
}

void json_text(struct buffer *out, const char *text, size_t size)
{
    buffer_putc(out, '"');
    for (const char *end = text + size; text < end;) {
        const char *plain = text;
        text = skip_plain(text, end);
        buffer_append(out, plain, (size_t)(text - plain));
        if (text == end)
            break;

        uint32_t character = utf8_next(&text, end);
        if (character == '"' || character == '\\')
            buffer_putc(out, '\\');
        if (is_control_character(character))
            buffer_printf(out, "\\u%04" PRIx32, character);
        else
            utf8_append(out, character);
    }
    buffer_putc(out, '"');
}

/* Times are whole nanoseconds shown as milliseconds, and printf is slow. */
static bool append_millionths(struct buffer *out, double number)
{
    double millionths = round(fabs(number) * 1e6);

    if (millionths >= 1e15 || millionths / 1e6 != fabs(number))
        return false;
    buffer_puts(out, number < 0 ? "-" : "");
    buffer_decimal(out, (uint64_t)millionths / 1000000);
    uint32_t fraction = (uint64_t)millionths % 1000000;
    if (fraction == 0)
        return true;
    char decimals[] = ".000000";
    size_t size = strlen(decimals);
    for (size_t i = size - 1; i > 0; i--, fraction /= 10)
        decimals[i] = (char)('0' + fraction % 10);
    while (decimals[size - 1] == '0')
        size--;
    buffer_append(out, decimals, size);
    return true;
}

void json_number(struct buffer *out, double number)
{
    char digits[32];

    if (!isfinite(number)) {
        json_string(out, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
        return;
    }
    if (append_millionths(out, number))
        return;
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof(digits), "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    buffer_puts(out, digits);
}

static void append_items(struct buffer *out, const struct value *value)
{
    bool is_record = value->kind == VALUE_RECORD;

    buffer_putc(out, is_record ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i > 0)
            buffer_putc(out, ',');
        if (is_record) {
            json_string(out, value->items[i].name);
            buffer_putc(out, ':');
        }
        json_value(out, &value->items[i]);
    }
    buffer_putc(out, is_record ? '}' : ']');
}

void json_value(struct buffer *out, const struct value *value)
{
    switch (value->kind) {
    case VALUE_NULL:
        buffer_puts(out, "null");
        break;
    case VALUE_BOOL:
        buffer_puts(out, value->uint ? "true" : "false");
        break;
    case VALUE_INT:
        buffer_puts(out, value->sint < 0 ? "-" : "");
        buffer_decimal(out, value->sint < 0 ? -value->uint : value->uint);
        break;
    case VALUE_UINT:
    case VALUE_HEX:
        buffer_decimal(out, value->uint);
        break;
    case VALUE_REAL:
        json_number(out, value->real);
        break;
    case VALUE_NAMED:
    case VALUE_TEXT:
        json_text(out, value->text, value->count);
        break;
    case VALUE_BYTES:
        buffer_putc(out, '"');
        buffer_hex(out, value->bytes, value->count);
        buffer_putc(out, '"');
        break;
    case VALUE_LIST:
    case VALUE_RECORD:
        append_items(out, value);
        break;
    }
}

void json_value_bare(struct buffer *out, const struct value *value)
{
    if (value->kind == VALUE_TEXT || value->kind == VALUE_NAMED)
        buffer_append(out, value->text, value->count);
    else if (value->kind == VALUE_BYTES)
        buffer_hex(out, value->bytes, value->count);
    else if (value->kind != VALUE_NULL)
        json_value(out, value);
}
