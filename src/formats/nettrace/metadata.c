#include "formats/nettrace/metadata.h"

#include <inttypes.h>

#include "base/match.h"
#include "base/unicode.h"
#include "base/vec.h"
#include "clr/describe.h"
#include "clr/os_events.h"
#include "formats/layouts.h"
#include "formats/nettrace/layout_note.h"
#include "model/event.h"

enum dialect {
    FIELDS_V4, /* the type and then the name, and no arrays */
    FIELDS_V5, /* a size, the name and the type */
    FIELDS_V6, /* the same with smaller numbers, and UTF-8 */
};

struct parser {
    struct arena *arena;
    enum dialect dialect;
    enum field_type bool32; /* what that code stands for */
    bool has_sized_text;    /* a lone CODE_CHAR8 is a text after its size */
    bool met_bool32;
    bool is_confused; /* the fields read so far cannot be trusted */
};

static struct error *parse_fields(struct parser *parser, struct cursor *bytes, unsigned depth,
                                  struct layout *layout);

static struct error *parse_name(struct parser *parser, struct cursor *bytes, const char **name)
{
    CLEANUP(buffer_deinit) struct buffer utf8 = {0};
    size_t units;

    if (parser->dialect == FIELDS_V6) {
        struct cursor text = cursor_text(bytes);
        buffer_append(&utf8, text.at, cursor_left(&text));
    } else {
        const uint8_t *utf16 = cursor_utf16(bytes, &units);
        utf8_from_utf16(&utf8, utf16, units);
    }
    TRY(buffer_check(&utf8));
    return keep_name(parser->arena, buffer_string(&utf8), name);
}

static void set_scalar(struct parser *parser, uint32_t code, struct field *field)
{
    /* Whatever the specification says, the runtime writes a decimal as a double, and a FILETIME. */
    static const enum field_type types[] = {
        [CODE_CHAR16] = FIELD_CHAR16,
        [CODE_I8] = FIELD_I8,
        [CODE_U8] = FIELD_U8,
        [CODE_I16] = FIELD_I16,
        [CODE_U16] = FIELD_U16,
        [CODE_I32] = FIELD_I32,
        [CODE_U32] = FIELD_U32,
        [CODE_I64] = FIELD_I64,
        [CODE_U64] = FIELD_U64,
        [CODE_F32] = FIELD_F32,
        [CODE_F64] = FIELD_F64,
        [CODE_DECIMAL] = FIELD_F64,
        [CODE_DATETIME] = FIELD_FILETIME,
        [CODE_GUID] = FIELD_GUID,
        [CODE_STRING16] = FIELD_STRING16,
        [CODE_VARINT] = FIELD_VARINT,
        [CODE_VARUINT] = FIELD_VARUINT,
        [CODE_CHAR8] = FIELD_CHAR8,
        [CODE_BOOL8] = FIELD_BOOL8,
    };

    if (code < CODE_BOOL32 || code >= ARRAY_SIZE(types))
        parser->is_confused = true;
    else
        field->type = code == CODE_BOOL32 ? parser->bool32 : types[code];
    parser->met_bool32 |= field->type == FIELD_BOOL32;
    if (code == CODE_CHAR8 && parser->has_sized_text)
        field->repeat = REPEAT_SIZED;
}

static enum field_repeat repeat_of(uint32_t code)
{
    switch (code) {
    case CODE_ARRAY:
        return REPEAT_COUNTED;
    case CODE_FIXED_ARRAY:
        return REPEAT_FIXED;
    case CODE_RELATIVE_ARRAY:
        return REPEAT_RELATIVE;
    case CODE_ABSOLUTE_ARRAY:
        return REPEAT_ABSOLUTE;
    default:
        return REPEAT_ONCE;
    }
}

static struct error *parse_type(struct parser *parser, struct cursor *bytes, unsigned depth,
                                struct field *field)
{
    uint32_t code = parser->dialect == FIELDS_V6 ? cursor_u8(bytes) : cursor_u32(bytes);
    enum field_repeat repeat = repeat_of(code);

    if (depth >= MAX_LAYOUT_DEPTH || (repeat != REPEAT_ONCE && parser->dialect == FIELDS_V4)) {
        cursor_fail(bytes);
    } else if (repeat != REPEAT_ONCE) {
        TRY(parse_type(parser, bytes, depth + 1, field));
        TRY(field_make_array(field, repeat, repeat == REPEAT_FIXED ? cursor_u16(bytes) : 0,
                             parser->arena));
        if (field->type == FIELD_U8)
            field->type = FIELD_BYTE;
    } else if (code == CODE_OBJECT) {
        field->type = FIELD_STRUCT;
        TRY(parse_fields(parser, bytes, depth + 1, &field->members));
        /* This is how the runtime declares a type that it cannot describe, such as IntPtr. */
        parser->is_confused |= field->members.count == 0 && parser->dialect != FIELDS_V6;
    } else {
        set_scalar(parser, code, field);
    }
    return NULL;
}

static struct error *parse_field(struct parser *parser, struct cursor *bytes, unsigned depth,
                                 struct field *field)
{
    if (parser->dialect == FIELDS_V4) {
        TRY(parse_type(parser, bytes, depth, field));
        return parse_name(parser, bytes, &field->name);
    }

    uint32_t size = parser->dialect == FIELDS_V6 ? cursor_u16(bytes) : cursor_u32(bytes) - 4;
    struct cursor description = cursor_slice(bytes, size);
    TRY(parse_name(parser, &description, &field->name));
    TRY(parse_type(parser, &description, depth, field));
    parser->is_confused |= description.overrun;
    return NULL;
}

static struct error *parse_fields(struct parser *parser, struct cursor *bytes, unsigned depth,
                                  struct layout *layout)
{
    CLEANUP(vec_deinit) field_list fields = {0};
    uint32_t count = parser->dialect == FIELDS_V6 ? cursor_u16(bytes) : cursor_u32(bytes);

    while (fields.count < count && !bytes->overrun) {
        TRY(field_list_extend(&fields));
        TRY(parse_field(parser, bytes, depth, vec_last(&fields)));
        /* A struct among other arguments comes without its name. */
        if (count > 1 && !*vec_last(&fields)->name)
            TRY_ALLOC(vec_last(&fields)->name =
                          arena_printf(parser->arena, "Field%zu", fields.count));
    }
    return field_list_keep(&fields, parser->arena, layout);
}

static bool is_one_nameless_struct(const struct layout *layout)
{
    return layout->count == 1 && layout->fields->type == FIELD_STRUCT &&
           layout->fields->repeat == REPEAT_ONCE && !*layout->fields->name;
}

static struct error *parse_layout(struct parser *parser, struct cursor *bytes,
                                  struct event_type *type)
{
    struct cursor again = *bytes;

    parser->bool32 = FIELD_BOOL32;
    parser->is_confused = false;
    TRY(parse_fields(parser, bytes, 0, &type->layout));
    type->has_doubtful_bools = parser->met_bool32;
    if (bytes->overrun || parser->is_confused) {
        type->layout = (struct layout){0};
    } else if (is_one_nameless_struct(&type->layout)) {
        /* It comes from EventSource.Write(), whose bools are all of one byte. */
        parser->bool32 = FIELD_BOOL8;
        TRY(parse_fields(parser, &again, 0, &type->layout));
        type->layout = type->layout.fields->members;
        type->has_doubtful_bools = false;
    }
    return NULL;
}

static struct error *parse_details_v4(struct parser *parser, struct cursor bytes,
                                      struct event_type *type)
{
    type->keywords = cursor_u64(&bytes);
    type->version = (uint8_t)cursor_u32(&bytes);
    type->level = (uint8_t)cursor_u32(&bytes);
    TRY(parse_layout(parser, &bytes, type));

    parser->dialect = FIELDS_V5;
    while (cursor_left(&bytes) > 0) {
        uint32_t size = cursor_u32(&bytes);
        uint8_t tag = cursor_u8(&bytes);
        struct cursor content = cursor_slice(&bytes, size);
        if (tag == METADATA_OPCODE)
            type->opcode = cursor_u8(&content);
        else if (tag == METADATA_FIELDS)
            TRY(parse_layout(parser, &content, type));
    }
    return NULL;
}

static struct error *parse_details_v6(struct parser *parser, struct cursor bytes,
                                      struct event_type *type)
{
    /* The tools that write these providers kept a draft's meaning for that code. */
    parser->has_sized_text = starts_with(type->provider, "Universal.");
    TRY(parse_layout(parser, &bytes, type));

    struct cursor tags = cursor_slice(&bytes, cursor_u16(&bytes));
    while (cursor_left(&tags) > 0) {
        switch (cursor_u8(&tags)) {
        case METADATA_OPCODE:
            type->opcode = cursor_u8(&tags);
            break;
        case METADATA_KEYWORDS:
            type->keywords = cursor_u64(&tags);
            break;
        case METADATA_LEVEL:
            type->level = cursor_u8(&tags);
            break;
        case METADATA_VERSION:
            type->version = cursor_u8(&tags);
            break;
        case METADATA_KEY_VALUE:
            if (text_is(cursor_text(&tags), KEY_LAYOUT))
                TRY(layout_note_parse(cursor_text(&tags), parser->arena, type));
            else
                cursor_text(&tags);
            break;
        case METADATA_MESSAGE:
        case METADATA_DESCRIPTION:
            cursor_text(&tags);
            break;
        case METADATA_PROVIDER_GUID:
            cursor_take(&tags, sizeof(struct guid));
            break;
        default:
            return NULL; /* its size is unknown */
        }
    }
    return NULL;
}

struct error *metadata_parse(struct cursor *bytes, uint32_t version, struct arena *arena,
                             struct event_type *type)
{
    struct parser parser = {.arena = arena, .dialect = version >= 6 ? FIELDS_V6 : FIELDS_V4};

    *type = (struct event_type){0};
    TRY(parse_name(&parser, bytes, &type->provider));
    type->id = version >= 6 ? (uint32_t)cursor_varuint(bytes) : cursor_u32(bytes);
    TRY(parse_name(&parser, bytes, &type->name));
    TRY(version >= 6 ? parse_details_v6(&parser, *bytes, type)
                     : parse_details_v4(&parser, *bytes, type));
    if (clr_describe(type))
        type->has_doubtful_bools = false;
    /* dotnet-trace's collect-linux follows a mapping with two strings that it does not declare. */
    type->has_loose_end |= strcmp(type->provider, OS_SYSTEM) == 0;
    return name_if_nameless(arena, type);
}
