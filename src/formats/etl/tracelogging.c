#include "formats/etl/tracelogging.h"

#include "base/vec.h"
#include "formats/etl/field_types.h"
#include "formats/layouts.h"

enum {
    TYPE_BITS = 0x1f,
    FIXED_COUNT = 0x20,
    COUNT_IN_PAYLOAD = 0x40,
    CUSTOM = FIXED_COUNT | COUNT_IN_PAYLOAD,
    CONTINUED = 0x80,
    UNTIL_END = INT32_MAX,
};

enum out_type {
    OUT_STRING = 2,
    OUT_BOOLEAN = 3,
    OUT_HEX = 4
};

static struct error *read_fields(struct cursor *schema, struct arena *arena, size_t count,
                                 unsigned depth, struct layout *layout);

static void skip_tags(struct cursor *schema)
{
    while (cursor_u8(schema) & CONTINUED)
        continue;
}

static void apply_out_type(struct field *field, unsigned out_type)
{
    if (out_type == OUT_STRING && (field->type == FIELD_U8 || field->type == FIELD_U16))
        field->type = field->type == FIELD_U8 ? FIELD_CHAR8 : FIELD_CHAR16;
    if (out_type == OUT_BOOLEAN && (field->type == FIELD_U8 || field->type == FIELD_U32))
        field->type = field->type == FIELD_U8 ? FIELD_BOOL8 : FIELD_BOOL32;
    field->is_hex |= out_type == OUT_HEX;
}

static struct error *read_field(struct cursor *schema, struct arena *arena, unsigned depth,
                                struct field *field)
{
    TRY(keep_name(arena, cursor_string(schema), &field->name));

    uint8_t in = cursor_u8(schema);
    uint8_t out = in & CONTINUED ? cursor_u8(schema) : 0;
    unsigned type = in & TYPE_BITS, arity = in & CUSTOM;
    if (out & CONTINUED)
        skip_tags(schema);
    out &= ~CONTINUED;

    uint16_t count = arity & FIXED_COUNT ? cursor_u16(schema) : 0;
    cursor_take(schema, arity == CUSTOM ? count : 0);
    if (arity == CUSTOM || type == IN_BINARY)
        type = IN_COUNTED_BINARY;
    if (type == IN_STRUCT) {
        field->type = FIELD_STRUCT;
        TRY(read_fields(schema, arena, out, depth + 1, &field->members));
    } else if (field_set_in_type(field, type)) {
        apply_out_type(field, out);
    } else {
        cursor_fail(schema);
    }
    if (arity == FIXED_COUNT || arity == COUNT_IN_PAYLOAD)
        TRY(field_make_array(field, arity == FIXED_COUNT ? REPEAT_FIXED : REPEAT_COUNTED, count,
                             arena));
    return NULL;
}

static struct error *read_fields(struct cursor *schema, struct arena *arena, size_t count,
                                 unsigned depth, struct layout *layout)
{
    CLEANUP(vec_deinit) field_list fields = {0};

    /* An array of identifiers takes two more levels. */
    if (depth + 2 >= MAX_LAYOUT_DEPTH)
        cursor_fail(schema);
    while (fields.count < count && cursor_left(schema) > 0) {
        TRY(field_list_extend(&fields));
        TRY(read_field(schema, arena, depth, vec_last(&fields)));
    }
    return field_list_keep(&fields, arena, layout);
}

/* Both blocks begin with their size, which counts itself. */
static struct cursor contents_of(struct cursor block)
{
    return cursor_slice(&block, (uint64_t)cursor_u16(&block) - sizeof(uint16_t));
}

struct error *tracelogging_describe(struct cursor schema, struct arena *arena,
                                    struct event_type *type)
{
    schema = contents_of(schema);
    skip_tags(&schema);

    const char *name = cursor_string(&schema);
    if (*name)
        TRY(keep_name(arena, name, &type->name));
    TRY(read_fields(&schema, arena, UNTIL_END, 0, &type->layout));
    if (schema.overrun)
        type->layout = (struct layout){0};
    return NULL;
}

const char *tracelogging_provider(struct cursor traits)
{
    traits = contents_of(traits);
    return cursor_string(&traits);
}
