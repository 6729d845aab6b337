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

static struct error *read_fields(struct cursor *schema, struct arena *arena, size_t count,
                                 unsigned depth, struct layout *layout);

static void skip_tags(struct cursor *schema)
{
    while (cursor_u8(schema) & CONTINUED)
        continue;
}

/* TraceLogging has numbers of its own for the output types below 32. */
static unsigned common_out_type(unsigned number)
{
    static const enum out_type types[32] = {
        [2] = OUT_STRING,          [3] = OUT_BOOLEAN,   [4] = OUT_HEX,       [5] = OUT_UNSIGNED,
        [6] = OUT_UNSIGNED,        [7] = OUT_PORT,      [8] = OUT_IPV4,      [9] = OUT_IPV6,
        [10] = OUT_SOCKET_ADDRESS, [13] = OUT_UNSIGNED, [14] = OUT_HEX,      [15] = OUT_HEX,
        [16] = OUT_DATETIME,       [17] = OUT_SIGNED,   [18] = OUT_UNSIGNED,
    };

    return number < ARRAY_SIZE(types) ? types[number] : number;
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
        field_set_out_type(field, common_out_type(out));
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
    type->has_loose_end = true;
    if (schema.overrun)
        type->layout = (struct layout){0};
    return NULL;
}

const char *tracelogging_provider(struct cursor traits)
{
    traits = contents_of(traits);
    return cursor_string(&traits);
}
