#include "output/html/cell.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/unicode.h"
#include "model/frame.h"
#include "output/json.h"

enum {
    MAX_TEXT = 4000,
    MAX_BYTES = 256,
    MAX_ITEMS = 100,
};

#define MAX_SAFE_INTEGER ((UINT64_C(1) << 53) - 1)

static void append_integer(struct buffer *out, const struct value *value)
{
    uint64_t magnitude = value->kind == VALUE_INT && value->sint < 0 ? -value->uint : value->uint;
    const char *quote = magnitude > MAX_SAFE_INTEGER ? "\"" : "";

    buffer_puts(out, quote);
    json_value(out, value);
    buffer_puts(out, quote);
}

static void append_cut_string(struct buffer *out, struct value value, uint32_t limit)
{
    uint32_t whole = value.count;

    value.count = MIN(whole, limit);
    while (value.kind == VALUE_TEXT && value.count > 0 && value.count < whole &&
           utf8_continues(value.text[value.count]))
        value.count--;
    json_value(out, &value);
    if (value.count < whole && !out->failed) {
        out->size--; /* the closing quote */
        buffer_printf(out, "… (%" PRIu32 " more bytes)\"", whole - value.count);
    }
}

static void append_value(struct buffer *out, const struct value *value, bool is_field);

static void append_items(struct buffer *out, const struct value *value, bool is_field)
{
    bool is_record = value->kind == VALUE_RECORD;
    uint32_t shown = is_field && !is_record ? MIN(value->count, MAX_ITEMS) : value->count;

    buffer_putc(out, is_record ? '{' : '[');
    for (uint32_t i = 0; i < shown; i++) {
        buffer_puts(out, i > 0 ? "," : "");
        if (is_record) {
            json_string(out, value->items[i].name);
            buffer_putc(out, ':');
        }
        append_value(out, &value->items[i], is_field || is_record);
    }
    if (shown < value->count)
        buffer_printf(out, ",\"… (%" PRIu32 " more)\"", value->count - shown);
    buffer_putc(out, is_record ? '}' : ']');
}

static void append_value(struct buffer *out, const struct value *value, bool is_field)
{
    if (value->kind == VALUE_HEX)
        buffer_printf(out, "\"0x%" PRIx64 "\"", value->uint);
    else if (value->kind == VALUE_INT || value->kind == VALUE_UINT)
        append_integer(out, value);
    else if (value->kind == VALUE_LIST || value->kind == VALUE_RECORD)
        append_items(out, value, is_field);
    else if (is_field && (value->kind == VALUE_TEXT || value->kind == VALUE_BYTES))
        append_cut_string(out, *value, value->kind == VALUE_TEXT ? MAX_TEXT : MAX_BYTES);
    else
        json_value(out, value);
}

/* With the members that a row of a tree's frames has. */
static void append_frame(struct buffer *out, const struct value *item)
{
    const struct frame label = {value_as_text(item), .file = "", .kind = FRAME_LABEL};
    const struct frame *frame = item->frame ?: &label;

    buffer_puts(out, "{\"name\":");
    json_string(out, frame->name);
    buffer_puts(out, ",\"file\":");
    json_string(out, path_base_name(frame->file));
    buffer_printf(out, ",\"line\":%" PRIu32 ",\"kind\":\"%s\",\"owner\":\"%s\"}", frame->line,
                  frame_kind_name(frame->kind), owner_name(frame->owner));
}

static void append_stack(struct buffer *out, const struct value *stack)
{
    buffer_putc(out, '[');
    for (uint32_t i = 0; i < stack->count; i++) {
        buffer_puts(out, i > 0 ? "," : "");
        append_frame(out, &stack->items[i]);
    }
    buffer_putc(out, ']');
}

/* A step that names its type is a pair of its text and that name. */
static void append_path(struct buffer *out, const struct value *path)
{
    buffer_putc(out, '[');
    for (uint32_t i = 0; i < path->count; i++) {
        const struct value *step = &path->items[i];
        struct value pair = value_list((struct value[]){*step, value_text(step->name)}, 2);
        buffer_puts(out, i > 0 ? "," : "");
        append_value(out, step->name ? &pair : step, false);
    }
    buffer_putc(out, ']');
}

void page_cell(struct buffer *out, enum column_kind kind, const struct value *value)
{
    if (kind == COLUMN_ADDRESS && value_is_number(value))
        append_value(out, &(struct value){VALUE_HEX, .uint = value->uint}, false);
    else if (kind == COLUMN_STACK && value->kind == VALUE_LIST)
        append_stack(out, value);
    else if (kind == COLUMN_PATH && value->kind == VALUE_LIST)
        append_path(out, value);
    else
        append_value(out, value, false);
}

const char *page_kind_name(enum column_kind kind)
{
    static const char *const names[] = {
        [COLUMN_ID] = "id",
        [COLUMN_COUNT] = "count",
        [COLUMN_BYTES] = "bytes",
        [COLUMN_COUNT_DELTA] = "countDelta",
        [COLUMN_BYTES_DELTA] = "bytesDelta",
        [COLUMN_DURATION] = "duration",
        [COLUMN_DURATION_DELTA] = "duration",
        [COLUMN_PERCENT_DELTA] = "percent",
        [COLUMN_TIME] = "time",
        [COLUMN_PERCENT] = "percent",
        [COLUMN_PATH] = "path",
        [COLUMN_STACK] = "stack",
    };

    return (kind < ARRAY_SIZE(names) ? names[kind] : NULL) ?: "text";
}
