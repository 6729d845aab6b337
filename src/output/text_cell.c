#include "output/text_cell.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "output/escape.h"
#include "output/json.h"

static void append_plain(struct buffer *out, const struct value *value, bool is_nested);

static void append_items(struct buffer *out, const struct value *value)
{
    for (size_t i = 0; i < value->count; i++) {
        const struct value *item = &value->items[i];
        if (i > 0)
            buffer_puts(out, value->kind == VALUE_RECORD ? " " : ", ");
        if (value->kind == VALUE_RECORD) {
            escape_controls(out, item->name, strlen(item->name), "");
            buffer_putc(out, '=');
        }
        append_plain(out, item, true);
    }
}

static void append_plain(struct buffer *out, const struct value *value, bool is_nested)
{
    const char *brackets = value->kind == VALUE_RECORD ? "{}" : "[]";

    switch (value->kind) {
    case VALUE_HEX:
        buffer_printf(out, "0x%" PRIx64, value->uint);
        break;
    case VALUE_NAMED:
    case VALUE_TEXT: {
        bool is_quoted = is_nested && (value->count == 0 || strpbrk(value->text, " =,"));
        buffer_repeat(out, '"', is_quoted);
        escape_controls(out, value->text, value->count, "");
        buffer_repeat(out, '"', is_quoted);
        break;
    }
    case VALUE_LIST:
    case VALUE_RECORD:
        buffer_repeat(out, brackets[0], is_nested);
        append_items(out, value);
        buffer_repeat(out, brackets[1], is_nested);
        break;
    default:
        json_value_bare(out, value);
    }
}

/* Converting a double that is out of range would be undefined. */
static int64_t whole(double number)
{
    return fabs(number) < 0x1p63 ? llround(number) : 0;
}

static void append_amount(struct buffer *out, const struct value *value,
                          struct human (*humanize)(uint64_t), bool is_delta)
{
    uint64_t amount = value->kind == VALUE_REAL ? (uint64_t)whole(value->real) : value->uint;
    bool is_negative = value_as_real(value) < 0 && amount != 0;

    buffer_puts(out, is_negative ? "-" : is_delta && amount > 0 ? "+" : "");
    buffer_puts(out, humanize(is_negative ? -amount : amount).text);
}

/* A mean or a rate may be a fraction. */
static void append_count(struct buffer *out, const struct value *value, bool is_delta)
{
    if (value->kind != VALUE_REAL) {
        append_amount(out, value, human_count, is_delta);
        return;
    }
    buffer_puts(out, value->real < 0 ? "-" : is_delta && value->real > 0 ? "+" : "");
    buffer_puts(out, human_fraction(fabs(value->real)).text);
}

static void append_change(struct buffer *out, double percent)
{
    if (isfinite(percent))
        buffer_printf(out, "%s%s%%", percent < 0 ? "-" : "+",
                      human_count((uint64_t)whole(fabs(percent))).text);
    else
        buffer_puts(out, "new");
}

void text_cell(struct buffer *out, enum column_kind kind, const struct value *value)
{
    switch (value_is_number(value) ? kind : COLUMN_TEXT) {
    case COLUMN_COUNT:
    case COLUMN_COUNT_DELTA:
        append_count(out, value, kind == COLUMN_COUNT_DELTA);
        break;
    case COLUMN_BYTES:
    case COLUMN_BYTES_DELTA:
        append_amount(out, value, human_bytes, kind == COLUMN_BYTES_DELTA);
        break;
    case COLUMN_DURATION:
    case COLUMN_DURATION_DELTA:
        buffer_repeat(out, '+', kind == COLUMN_DURATION_DELTA && value_as_real(value) > 0);
        buffer_puts(out, human_duration(whole(value_as_real(value) * MILLISECOND)).text);
        break;
    case COLUMN_TIME:
        buffer_printf(out, "%.3f", value_as_real(value));
        break;
    case COLUMN_PERCENT:
        buffer_puts(out, human_percent(value_as_real(value) / 100).text);
        break;
    case COLUMN_PERCENT_DELTA:
        append_change(out, value_as_real(value));
        break;
    case COLUMN_ADDRESS:
        buffer_printf(out, "0x%" PRIx64, value->uint);
        break;
    default:
        append_plain(out, value, false);
    }
}
