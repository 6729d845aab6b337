#include "formats/nettrace/write_type.h"

#include "formats/nettrace/layout_note.h"

/* How much is said of the fields. */
enum detail {
    WITH_NOTE, /* see layout_note.h */
    WITH_FIELDS,
    NAMES_ONLY,
};

/* 0 where the format has no such type. */
static uint8_t code_of_type(enum field_type type)
{
    static const uint8_t codes[] = {
        [FIELD_I8] = CODE_I8,
        [FIELD_I16] = CODE_I16,
        [FIELD_I32] = CODE_I32,
        [FIELD_I64] = CODE_I64,
        [FIELD_U8] = CODE_U8,
        [FIELD_U16] = CODE_U16,
        [FIELD_U32] = CODE_U32,
        [FIELD_U64] = CODE_U64,
        [FIELD_F32] = CODE_F32,
        [FIELD_F64] = CODE_F64,
        [FIELD_BOOL8] = CODE_BOOL8,
        [FIELD_BOOL32] = CODE_BOOL32,
        [FIELD_POINTER] = CODE_U64,
        [FIELD_SIZE] = CODE_U64,
        [FIELD_VARINT] = CODE_VARINT,
        [FIELD_VARUINT] = CODE_VARUINT,
        [FIELD_GUID] = CODE_GUID,
        [FIELD_FILETIME] = CODE_DATETIME,
        [FIELD_BYTE] = CODE_U8,
        [FIELD_CHAR8] = CODE_CHAR8,
        [FIELD_CHAR16] = CODE_CHAR16,
        [FIELD_STRING16] = CODE_STRING16,
        [FIELD_STRUCT] = CODE_OBJECT,
        [FIELD_PORT] = CODE_U16,
        [FIELD_IPV4] = CODE_U32,
        [FIELD_IPV6_BYTE] = CODE_U8,
        [FIELD_SOCKADDR_BYTE] = CODE_U8,
    };

    return type < ARRAY_SIZE(codes) ? codes[type] : 0;
}

/* 0 where the format has no such array. */
static uint8_t code_of_array(const struct field *field)
{
    switch (field->repeat) {
    case REPEAT_FIXED:
        return field->count <= INT16_MAX / 16 ? CODE_FIXED_ARRAY : 0; /* TraceEvent's limit */
    case REPEAT_COUNTED:
        return CODE_ARRAY;
    case REPEAT_SIZED:
        return code_of_type(field->type) == CODE_U8 || field->type == FIELD_CHAR8 ? CODE_ARRAY : 0;
    case REPEAT_RELATIVE:
        return CODE_RELATIVE_ARRAY;
    case REPEAT_ABSOLUTE:
        return CODE_ABSOLUTE_ARRAY;
    default:
        return 0;
    }
}

/* How many of the first fields the format can declare. */
static size_t count_declarable(const struct layout *layout)
{
    size_t count = 0;

    for (; count < layout->count; count++) {
        const struct field *field = &layout->fields[count];
        if (!code_of_type(field->type) || field->is_aligned ||
            (field->repeat != REPEAT_ONCE && !code_of_array(field)) ||
            count_declarable(&field->members) < field->members.count)
            break;
    }
    return count;
}

static void write_fields(struct buffer *out, const struct field *fields, size_t count)
{
    buffer_u16(out, (uint16_t)count);
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &fields[i];
        size_t start = begin_sized(out);
        buffer_text(out, field->name);
        if (field->repeat != REPEAT_ONCE)
            buffer_u8(out, code_of_array(field));
        buffer_u8(out, code_of_type(field->type));
        if (field->type == FIELD_STRUCT)
            write_fields(out, field->members.fields, field->members.count);
        if (field->repeat == REPEAT_FIXED)
            buffer_u16(out, (uint16_t)field->count);
        end_sized(out, start);
    }
}

static void note_number(struct buffer *note, uint64_t number)
{
    buffer_decimal(note, number);
    buffer_putc(note, ' ');
}

static void note_name(struct buffer *note, const char *name)
{
    note_number(note, strlen(name));
    buffer_puts(note, name);
}

static void note_enumeration(struct buffer *note, const struct enumeration *enumeration)
{
    note_number(note, enumeration->count);
    note_number(note, enumeration->is_flags);
    for (size_t i = 0; i < enumeration->count; i++) {
        note_number(note, enumeration->items[i].value);
        note_name(note, enumeration->items[i].name);
    }
}

static void note_layout(struct buffer *note, const struct layout *layout)
{
    static const struct enumeration none;

    note_number(note, layout->count);
    /* Fields may share a long enumeration, and a note that outgrows its row is dropped anyway. */
    for (size_t i = 0; i < layout->count && note->size <= UINT16_MAX; i++) {
        const struct field *field = &layout->fields[i];
        note_name(note, field->name);
        note_number(note, field->type);
        note_number(note, field->repeat);
        note_number(note, field->count);
        note_number(note, field->is_hex);
        note_number(note, field->is_aligned);
        note_enumeration(note, field->enumeration ?: &none);
        note_layout(note, &field->members);
    }
}

static void write_note(struct buffer *out, const struct event_type *type)
{
    CLEANUP(buffer_deinit) struct buffer note = {0};

    note_number(&note, type->is_built_in     ? FIT_BUILT_IN
                       : type->has_loose_end ? FIT_LOOSE_END
                                             : FIT_EXACT);
    note_number(&note, type->has_doubtful_bools);
    note_layout(&note, &type->layout);
    buffer_u8(out, METADATA_KEY_VALUE);
    buffer_text(out, KEY_LAYOUT);
    buffer_varuint(out, note.size);
    buffer_append(out, note.data, note.size);
    out->failed |= note.failed;
}

static void write_tags(struct buffer *out, const struct event_type *type, enum detail detail)
{
    size_t start = begin_sized(out);

    /* TraceEvent lets any opcode that is given overrule what it knows of the event. */
    if (type->opcode != OPCODE_INFO) {
        buffer_u8(out, METADATA_OPCODE);
        buffer_u8(out, type->opcode);
    }
    buffer_u8(out, METADATA_KEYWORDS);
    buffer_u64(out, type->keywords);
    buffer_u8(out, METADATA_LEVEL);
    buffer_u8(out, type->level);
    buffer_u8(out, METADATA_VERSION);
    buffer_u8(out, type->version);
    if (detail == WITH_NOTE && type->layout.count > 0)
        write_note(out, type);
    end_sized(out, start);
}

void write_type(struct buffer *out, uint32_t number, const struct event_type *type)
{
    size_t size_before = out->size;

    for (enum detail detail = WITH_NOTE; detail <= NAMES_ONLY; detail++) {
        out->size = size_before;
        size_t start = begin_sized(out);
        buffer_varuint(out, number);
        buffer_text(out, type->provider);
        buffer_varuint(out, type->id);
        buffer_text(out, type->name ?: "");
        write_fields(out, type->layout.fields,
                     detail == NAMES_ONLY ? 0 : count_declarable(&type->layout));
        write_tags(out, type, detail);
        if (end_sized(out, start))
            return;
    }
}
