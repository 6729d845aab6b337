/*
 * The tables and heaps of ECMA-335 metadata, as assemblies and portable PDBs hold them. Whatever
 * lies out of bounds reads as 0, "" or an overrun cursor.
 */
#pragma once

#include "base/cursor.h"

#define ECMA_MAGIC "BSJB"

enum table_id {
    MD_MODULE,
    MD_TYPE_REF,
    MD_TYPE_DEF,
    MD_FIELD_POINTER,
    MD_FIELD,
    MD_METHOD_POINTER,
    MD_METHOD_DEF,
    MD_PARAM_POINTER,
    MD_PARAM,
    MD_INTERFACE_IMPL,
    MD_MEMBER_REF,
    MD_CONSTANT,
    MD_CUSTOM_ATTRIBUTE,
    MD_FIELD_MARSHAL,
    MD_DECL_SECURITY,
    MD_CLASS_LAYOUT,
    MD_FIELD_LAYOUT,
    MD_SIGNATURE,
    MD_EVENT_MAP,
    MD_EVENT_POINTER,
    MD_EVENT,
    MD_PROPERTY_MAP,
    MD_PROPERTY_POINTER,
    MD_PROPERTY,
    MD_METHOD_SEMANTICS,
    MD_METHOD_IMPL,
    MD_MODULE_REF,
    MD_TYPE_SPEC,
    MD_IMPL_MAP,
    MD_FIELD_RVA,
    MD_EDIT_LOG,
    MD_EDIT_MAP,
    MD_ASSEMBLY,
    MD_ASSEMBLY_PROCESSOR,
    MD_ASSEMBLY_OS,
    MD_ASSEMBLY_REF,
    MD_ASSEMBLY_REF_PROCESSOR,
    MD_ASSEMBLY_REF_OS,
    MD_FILE,
    MD_EXPORTED_TYPE,
    MD_RESOURCE,
    MD_NESTED_CLASS,
    MD_GENERIC_PARAM,
    MD_METHOD_SPEC,
    MD_GENERIC_CONSTRAINT,
    MD_DOCUMENT = 0x30,
    MD_METHOD_DEBUG,
    MD_LOCAL_SCOPE,
    MD_LOCAL_VARIABLE,
    MD_LOCAL_CONSTANT,
    MD_IMPORT_SCOPE,
    MD_STATE_MACHINE,
    MD_CUSTOM_DEBUG,
    MD_TABLES = 64
};

enum {
    MOST_COLUMNS = 9
};

struct ecma_table {
    const uint8_t *rows; /* NULL if they cannot be read */
    uint32_t count;
    uint8_t row_size;
    uint8_t offsets[MOST_COLUMNS + 1];
};

/* It borrows the bytes, and owns nothing. */
struct ecma_metadata {
    struct ecma_table tables[MD_TABLES];
    struct cursor strings; /* its last byte is a NUL */
    struct cursor blobs;
    struct cursor guids;
    struct cursor pdb; /* the #Pdb stream */
};

MUST_USE struct error *ecma_parse(struct ecma_metadata *metadata, const void *bytes, size_t size);

/* Rows count from 1, and columns from 0 in the standard's order. */
static inline uint32_t ecma_cell(const struct ecma_metadata *metadata, enum table_id id,
                                 uint32_t row, unsigned column)
{
    const struct ecma_table *table = &metadata->tables[id];

    if (!table->rows || row == 0 || row > table->count)
        return 0;
    const uint8_t *cell =
        table->rows + (size_t)(row - 1) * table->row_size + table->offsets[column];
    return table->offsets[column + 1] - table->offsets[column] == 2 ? load_u16(cell)
                                                                    : load_u32(cell);
}

static inline const char *ecma_string(const struct ecma_metadata *metadata, uint32_t index)
{
    return index < cursor_left(&metadata->strings) ? (const char *)metadata->strings.at + index
                                                   : "";
}

struct cursor ecma_blob(const struct ecma_metadata *metadata, uint32_t index);

/* The row that a token stands for, or 0 if it is of another table. */
static inline uint32_t token_row(uint32_t token, enum table_id table)
{
    return token >> 24 == table ? token & 0xffffff : 0;
}

/* The compressed integers in blobs. */
uint32_t cursor_compressed(struct cursor *cursor);
int32_t cursor_compressed_signed(struct cursor *cursor);
