#include "symbols/ecma/assembly.h"

#include "clr/names.h"
#include "symbols/ecma/pe.h"

enum {
    TYPE_NAME = 1,
    TYPE_NAMESPACE = 2,
    TYPE_FIRST_FIELD = 4,
    TYPE_FIRST_METHOD = 5,
    METHOD_NAME = 3,
    FIELD_FLAGS = 0,
    FIELD_NAME = 1,
    FIELD_SIGNATURE = 2,
    NESTED_INNER = 0,
    NESTED_OUTER = 1,
};

enum {
    FIELD_IS_STATIC = 0x10,
    FIELD_IS_CONSTANT = 0x40,
    FIELD_IS_IN_IMAGE = 0x100,
    ELEMENT_STRING = 0x0e, /* the element types before it are numbers */
    DEEPEST_NESTING = 32,
    LONGEST_NAME = 1024,
};

void assembly_deinit(struct assembly *assembly)
{
    buffer_deinit(&assembly->bytes);
}

struct error *assembly_read(struct assembly *assembly, int fd)
{
    struct pe_file pe;

    assembly->metadata = (struct ecma_metadata){0};
    TRY(pe_open(&pe, fd));
    assembly->pdb_id = pe.pdb_id;
    TRY(pe_read(&pe, pe.metadata, &assembly->bytes));
    return ecma_parse(&assembly->metadata, assembly->bytes.data, assembly->bytes.size);
}

static const char *string_cell(const struct ecma_metadata *metadata, enum table_id table,
                               uint32_t row, unsigned column)
{
    return ecma_string(metadata, ecma_cell(metadata, table, row, column));
}

const char *assembly_type_name(const struct assembly *assembly, uint32_t type)
{
    return string_cell(&assembly->metadata, MD_TYPE_DEF, type, TYPE_NAME);
}

uint32_t assembly_outer_type(const struct assembly *assembly, uint32_t type)
{
    const struct ecma_metadata *metadata = &assembly->metadata;

    for (uint32_t low = 0, high = metadata->tables[MD_NESTED_CLASS].count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint32_t inner = ecma_cell(metadata, MD_NESTED_CLASS, middle + 1, NESTED_INNER);
        if (inner == type)
            return ecma_cell(metadata, MD_NESTED_CLASS, middle + 1, NESTED_OUTER);
        if (inner < type)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static void append_name(struct buffer *out, const char *name, const char *ending)
{
    buffer_append(out, name, strnlen(name, LONGEST_NAME));
    buffer_puts(out, *name ? ending : "");
}

void assembly_append_type(const struct assembly *assembly, uint32_t type, struct buffer *out)
{
    uint32_t levels[DEEPEST_NESTING];
    size_t depth = 0;

    for (; type && depth < DEEPEST_NESTING; type = assembly_outer_type(assembly, type))
        levels[depth++] = type;
    while (depth-- > 0) {
        append_name(
            out, string_cell(&assembly->metadata, MD_TYPE_DEF, levels[depth], TYPE_NAMESPACE), ".");
        append_name(out, assembly_type_name(assembly, levels[depth]), depth > 0 ? "+" : "");
    }
}

const char *assembly_method_name(const struct assembly *assembly, uint32_t method)
{
    return string_cell(&assembly->metadata, MD_METHOD_DEF, method, METHOD_NAME);
}

/* A type's methods run up to the first of the next type. */
static uint32_t find_declaring_type(const struct ecma_metadata *metadata, uint32_t method)
{
    uint32_t low = 0;

    for (uint32_t high = metadata->tables[MD_TYPE_DEF].count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (ecma_cell(metadata, MD_TYPE_DEF, middle + 1, TYPE_FIRST_METHOD) <= method)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void assembly_append_method(const struct assembly *assembly, uint32_t method, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer type = {0};

    assembly_append_type(assembly, find_declaring_type(&assembly->metadata, method), &type);
    clr_append_method_name(out, buffer_string(&type), assembly_method_name(assembly, method));
    out->failed |= type.failed;
}

static bool can_hold_object(const struct ecma_metadata *metadata, uint32_t row)
{
    uint32_t flags = ecma_cell(metadata, MD_FIELD, row, FIELD_FLAGS);

    if ((flags & (FIELD_IS_STATIC | FIELD_IS_CONSTANT | FIELD_IS_IN_IMAGE)) != FIELD_IS_STATIC)
        return false;
    struct cursor signature =
        ecma_blob(metadata, ecma_cell(metadata, MD_FIELD, row, FIELD_SIGNATURE));
    cursor_u8(&signature); /* that it is a field's */
    return cursor_u8(&signature) >= ELEMENT_STRING;
}

/* A type's fields run up to the first of the next type. */
bool assembly_next_static(const struct assembly *assembly, struct static_field *field)
{
    const struct ecma_metadata *metadata = &assembly->metadata;

    while (field->row < metadata->tables[MD_FIELD].count) {
        if (!can_hold_object(metadata, ++field->row))
            continue;
        while (field->type < metadata->tables[MD_TYPE_DEF].count &&
               ecma_cell(metadata, MD_TYPE_DEF, field->type + 1, TYPE_FIRST_FIELD) <= field->row)
            field->type++;
        field->name = string_cell(metadata, MD_FIELD, field->row, FIELD_NAME);
        return true;
    }
    return false;
}
