#include "output/outline.h"

#include "output/escape.h"
#include "output/json.h"

enum {
    INDENT = 2,
    WIDEST_INLINE = 80
};

static bool is_nested(const struct value *value)
{
    return value->kind == VALUE_LIST || value->kind == VALUE_RECORD;
}

static bool is_heading(const struct value *member)
{
    return member->name && *member->name == '@';
}

static void append_name(struct buffer *out, const struct value *member)
{
    if (!member->name)
        return;
    escape_controls(out, member->name, strlen(member->name), "");
    buffer_puts(out, " = ");
}

/* Gives the first member that follows it. */
static const struct value *append_heading(struct buffer *out, const struct value *value)
{
    const struct value *member = value->items;

    for (; member < value->items + value->count && is_heading(member); member++) {
        escape_controls(out, member->text, member->count, "");
        buffer_putc(out, ' ');
    }
    return member;
}

void outline_inline(struct buffer *out, const struct value *value)
{
    if (value->kind == VALUE_NAMED) {
        escape_controls(out, value->text, value->count, "");
    } else if (value->kind == VALUE_TEXT) {
        buffer_putc(out, '"');
        escape_controls(out, value->text, value->count, "");
        buffer_putc(out, '"');
    } else if (is_nested(value)) {
        const struct value *first = append_heading(out, value);
        buffer_putc(out, value->kind == VALUE_LIST ? '[' : '{');
        for (const struct value *member = first; member < value->items + value->count; member++) {
            buffer_puts(out, member > first ? ", " : "");
            append_name(out, member);
            outline_inline(out, member);
        }
        buffer_putc(out, value->kind == VALUE_LIST ? ']' : '}');
    } else {
        json_value(out, value);
    }
}

static void append_members(struct buffer *out, const struct value *parent,
                           const struct value *member, size_t depth)
{
    for (size_t index = 0; member < parent->items + parent->count; member++, index++) {
        buffer_putc(out, '\n');
        buffer_repeat(out, ' ', depth * INDENT);
        if (parent->kind == VALUE_LIST && is_nested(member))
            buffer_printf(out, "[%zu] = ", index);
        append_name(out, member);

        size_t start = out->size;
        outline_inline(out, member);
        if (!is_nested(member) || out->size - start <= WIDEST_INLINE)
            continue;
        out->size = start;
        const struct value *first = append_heading(out, member);
        out->size--; /* the space at the line's end */
        append_members(out, member, first, depth + 1);
    }
}

void outline_record(struct buffer *out, const struct value *record)
{
    append_members(out, record, record->items, 1);
}
