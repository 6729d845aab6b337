/* ECMA-335, II.23.2. */
#include "symbols/ecma/signature.h"

enum element_type {
    ELEMENT_VALUE_TYPE = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_TYPE_PARAMETER = 0x13,
    ELEMENT_GENERIC_INSTANCE = 0x15,
    ELEMENT_VECTOR = 0x1d,
    ELEMENT_REQUIRED_MODIFIER = 0x1f,
    ELEMENT_OPTIONAL_MODIFIER = 0x20,
};

enum {
    FIELD_SIGNATURE = 2,
    REFERENCE_SCOPE = 0,
    REFERENCE_NAME = 1,
    REFERENCE_NAMESPACE = 2,
};

/* The low two bits of an index say which table it is of. */
enum {
    TAG_BITS = 2,
    TAG_MASK = 3,
    TAG_DEFINITION = 0,
    TAG_REFERENCE = 1,
    TAG_OUTER_REFERENCE = 3, /* of a scope */
};

enum {
    DEEPEST = 16,
    LONGEST_TEXT = 2048,
};

static const char *const primitives[] = {
    [0x02] = "Boolean", [0x03] = "Char",   [0x04] = "SByte",   [0x05] = "Byte",
    [0x06] = "Int16",   [0x07] = "UInt16", [0x08] = "Int32",   [0x09] = "UInt32",
    [0x0a] = "Int64",   [0x0b] = "UInt64", [0x0c] = "Single",  [0x0d] = "Double",
    [0x0e] = "String",  [0x18] = "IntPtr", [0x19] = "UIntPtr", [0x1c] = "Object",
};

struct reading {
    const struct assembly *assembly;
    struct cursor signature;
    struct buffer *out;
    size_t limit; /* of its size */
};

static void append_part(const struct reading *reading, uint32_t row, unsigned column,
                        const char *ending)
{
    const struct ecma_metadata *metadata = &reading->assembly->metadata;
    const char *text = ecma_string(metadata, ecma_cell(metadata, MD_TYPE_REF, row, column));

    buffer_append(reading->out, text, strnlen(text, LONGEST_TEXT));
    buffer_puts(reading->out, *text ? ending : "");
}

static void append_reference(const struct reading *reading, uint32_t row)
{
    uint32_t levels[DEEPEST];
    size_t depth = 0;

    while (row && depth < DEEPEST) {
        uint32_t scope = ecma_cell(&reading->assembly->metadata, MD_TYPE_REF, row, REFERENCE_SCOPE);
        levels[depth++] = row;
        row = (scope & TAG_MASK) == TAG_OUTER_REFERENCE ? scope >> TAG_BITS : 0;
    }
    while (depth-- > 0) {
        append_part(reading, levels[depth], REFERENCE_NAMESPACE, ".");
        append_part(reading, levels[depth], REFERENCE_NAME, depth > 0 ? "+" : "");
    }
}

static bool read_named_type(struct reading *reading)
{
    uint32_t index = cursor_compressed(&reading->signature);

    if ((index & TAG_MASK) == TAG_DEFINITION)
        assembly_append_type(reading->assembly, index >> TAG_BITS, reading->out);
    else if ((index & TAG_MASK) == TAG_REFERENCE)
        append_reference(reading, index >> TAG_BITS);
    return (index & TAG_MASK) <= TAG_REFERENCE;
}

static bool read_type(struct reading *reading, unsigned depth);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST */
static bool read_instance(struct reading *reading, unsigned depth)
{
    if (!read_type(reading, depth))
        return false;
    buffer_putc(reading->out, '[');
    for (uint32_t left = cursor_compressed(&reading->signature); left > 0; left--) {
        if (!read_type(reading, depth))
            return false;
        buffer_putc(reading->out, left > 1 ? ',' : ']');
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_type(struct reading *reading, unsigned depth)
{
    uint8_t element = cursor_u8(&reading->signature);

    if (depth++ == DEEPEST || reading->out->size > reading->limit)
        return false;
    switch (element) {
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
        return read_named_type(reading);
    case ELEMENT_TYPE_PARAMETER:
        buffer_printf(reading->out, "!%u", cursor_compressed(&reading->signature));
        return true;
    case ELEMENT_GENERIC_INSTANCE:
        return read_instance(reading, depth);
    case ELEMENT_VECTOR:
        if (!read_type(reading, depth))
            return false;
        buffer_puts(reading->out, "[]");
        return true;
    case ELEMENT_REQUIRED_MODIFIER: /* as of a volatile field */
    case ELEMENT_OPTIONAL_MODIFIER:
        cursor_compressed(&reading->signature);
        return read_type(reading, depth);
    default:
        if (element >= ARRAY_SIZE(primitives) || !primitives[element])
            return false;
        buffer_printf(reading->out, "System.%s", primitives[element]);
        return true;
    }
}

bool assembly_append_field_type(const struct assembly *assembly, uint32_t field, struct buffer *out)
{
    const struct ecma_metadata *metadata = &assembly->metadata;
    struct reading reading = {
        assembly, ecma_blob(metadata, ecma_cell(metadata, MD_FIELD, field, FIELD_SIGNATURE)), out,
        out->size + LONGEST_TEXT};

    cursor_u8(&reading.signature); /* that it is a field's */
    return read_type(&reading, 0) && !reading.signature.overrun && out->size <= reading.limit;
}
