#include "symbols/ecma/metadata.h"

/* A column is one of these, or a table's id for a row of it. None refers to table 0 alone. */
enum column_type {
    U16 = MD_TABLES,
    U32,
    STRING, /* these three are in the order of their bits in the header */
    GUID,
    BLOB,
    TYPE_DEF_OR_REF, /* from here on: a row of one of several tables, with a tag for which */
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    RESOLUTION_SCOPE,
    HAS_DEBUG_INFO,
    COLUMN_TYPES
};

/* Tables lie one after another, so all up to the last that we read must be known. */
static const uint8_t columns[MD_TABLES][MOST_COLUMNS] = {
    [MD_MODULE] = {U16, STRING, GUID, GUID, GUID},
    [MD_TYPE_REF] = {RESOLUTION_SCOPE, STRING, STRING},
    [MD_TYPE_DEF] = {U32, STRING, STRING, TYPE_DEF_OR_REF, MD_FIELD, MD_METHOD_DEF},
    [MD_FIELD_POINTER] = {MD_FIELD},
    [MD_FIELD] = {U16, STRING, BLOB},
    [MD_METHOD_POINTER] = {MD_METHOD_DEF},
    [MD_METHOD_DEF] = {U32, U16, U16, STRING, BLOB, MD_PARAM},
    [MD_PARAM_POINTER] = {MD_PARAM},
    [MD_PARAM] = {U16, U16, STRING},
    [MD_INTERFACE_IMPL] = {MD_TYPE_DEF, TYPE_DEF_OR_REF},
    [MD_MEMBER_REF] = {MEMBER_PARENT, STRING, BLOB},
    [MD_CONSTANT] = {U16, HAS_CONSTANT, BLOB},
    [MD_CUSTOM_ATTRIBUTE] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB},
    [MD_FIELD_MARSHAL] = {HAS_MARSHAL, BLOB},
    [MD_DECL_SECURITY] = {U16, HAS_SECURITY, BLOB},
    [MD_CLASS_LAYOUT] = {U16, U32, MD_TYPE_DEF},
    [MD_FIELD_LAYOUT] = {U32, MD_FIELD},
    [MD_SIGNATURE] = {BLOB},
    [MD_EVENT_MAP] = {MD_TYPE_DEF, MD_EVENT},
    [MD_EVENT_POINTER] = {MD_EVENT},
    [MD_EVENT] = {U16, STRING, TYPE_DEF_OR_REF},
    [MD_PROPERTY_MAP] = {MD_TYPE_DEF, MD_PROPERTY},
    [MD_PROPERTY_POINTER] = {MD_PROPERTY},
    [MD_PROPERTY] = {U16, STRING, BLOB},
    [MD_METHOD_SEMANTICS] = {U16, MD_METHOD_DEF, HAS_SEMANTICS},
    [MD_METHOD_IMPL] = {MD_TYPE_DEF, METHOD_DEF_OR_REF, METHOD_DEF_OR_REF},
    [MD_MODULE_REF] = {STRING},
    [MD_TYPE_SPEC] = {BLOB},
    [MD_IMPL_MAP] = {U16, FORWARDED, STRING, MD_MODULE_REF},
    [MD_FIELD_RVA] = {U32, MD_FIELD},
    [MD_EDIT_LOG] = {U32, U32},
    [MD_EDIT_MAP] = {U32},
    [MD_ASSEMBLY] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},
    [MD_ASSEMBLY_PROCESSOR] = {U32},
    [MD_ASSEMBLY_OS] = {U32, U32, U32},
    [MD_ASSEMBLY_REF] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB},
    [MD_ASSEMBLY_REF_PROCESSOR] = {U32, MD_ASSEMBLY_REF},
    [MD_ASSEMBLY_REF_OS] = {U32, U32, U32, MD_ASSEMBLY_REF},
    [MD_FILE] = {U32, STRING, BLOB},
    [MD_EXPORTED_TYPE] = {U32, U32, STRING, STRING, IMPLEMENTATION},
    [MD_RESOURCE] = {U32, U32, STRING, IMPLEMENTATION},
    [MD_NESTED_CLASS] = {MD_TYPE_DEF, MD_TYPE_DEF},
    [MD_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [MD_METHOD_DEBUG] = {MD_DOCUMENT, BLOB},
    [MD_LOCAL_SCOPE] = {MD_METHOD_DEF, MD_IMPORT_SCOPE, MD_LOCAL_VARIABLE, MD_LOCAL_CONSTANT, U32,
                        U32},
    [MD_LOCAL_VARIABLE] = {U16, U16, STRING},
    [MD_LOCAL_CONSTANT] = {STRING, BLOB},
    [MD_IMPORT_SCOPE] = {MD_IMPORT_SCOPE, BLOB},
    [MD_STATE_MACHINE] = {MD_METHOD_DEF, MD_METHOD_DEF},
    [MD_CUSTOM_DEBUG] = {HAS_DEBUG_INFO, GUID, BLOB},
};

#define OF(table) (UINT64_C(1) << MD_##table)
#define WITH_ATTRIBUTES                                                                            \
    (OF(METHOD_DEF) | OF(FIELD) | OF(TYPE_REF) | OF(TYPE_DEF) | OF(PARAM) | OF(INTERFACE_IMPL) |   \
     OF(MEMBER_REF) | OF(MODULE) | OF(DECL_SECURITY) | OF(PROPERTY) | OF(EVENT) | OF(SIGNATURE) |  \
     OF(MODULE_REF) | OF(TYPE_SPEC) | OF(ASSEMBLY) | OF(ASSEMBLY_REF) | OF(FILE) |                 \
     OF(EXPORTED_TYPE) | OF(RESOURCE) | OF(GENERIC_PARAM) | OF(GENERIC_CONSTRAINT) |               \
     OF(METHOD_SPEC))

static const struct {
    unsigned tag_bits;
    uint64_t tables;
} choices[COLUMN_TYPES] = {
    [TYPE_DEF_OR_REF] = {2, OF(TYPE_DEF) | OF(TYPE_REF) | OF(TYPE_SPEC)},
    [HAS_CONSTANT] = {2, OF(FIELD) | OF(PARAM) | OF(PROPERTY)},
    [HAS_ATTRIBUTE] = {5, WITH_ATTRIBUTES},
    [HAS_MARSHAL] = {1, OF(FIELD) | OF(PARAM)},
    [HAS_SECURITY] = {2, OF(TYPE_DEF) | OF(METHOD_DEF) | OF(ASSEMBLY)},
    [MEMBER_PARENT] = {3, OF(TYPE_DEF) | OF(TYPE_REF) | OF(MODULE_REF) | OF(METHOD_DEF) |
                              OF(TYPE_SPEC)},
    [HAS_SEMANTICS] = {1, OF(EVENT) | OF(PROPERTY)},
    [METHOD_DEF_OR_REF] = {1, OF(METHOD_DEF) | OF(MEMBER_REF)},
    [FORWARDED] = {1, OF(FIELD) | OF(METHOD_DEF)},
    [IMPLEMENTATION] = {2, OF(FILE) | OF(ASSEMBLY_REF) | OF(EXPORTED_TYPE)},
    [ATTRIBUTE_TYPE] = {3, OF(METHOD_DEF) | OF(MEMBER_REF)},
    [RESOLUTION_SCOPE] = {2, OF(MODULE) | OF(MODULE_REF) | OF(ASSEMBLY_REF) | OF(TYPE_REF)},
    [HAS_DEBUG_INFO] = {5, WITH_ATTRIBUTES | OF(DOCUMENT) | OF(LOCAL_SCOPE) | OF(LOCAL_VARIABLE) |
                               OF(LOCAL_CONSTANT) | OF(IMPORT_SCOPE)},
};

enum {
    HAS_EXTRA_WORD = 0x40
};

static bool is_wide(const struct ecma_metadata *metadata, uint8_t wide_heaps, unsigned type)
{
    if (type < MD_TABLES)
        return metadata->tables[type].count > UINT16_MAX;
    if (type <= BLOB)
        return type < STRING ? type == U32 : wide_heaps >> (type - STRING) & 1;
    for (unsigned id = 0; id < MD_TABLES; id++) {
        if (choices[type].tables >> id & 1 &&
            metadata->tables[id].count >> (16 - choices[type].tag_bits))
            return true;
    }
    return false;
}

/* A PDB refers to rows of its assembly, so it says how many there are. */
static void count_assembly_rows(struct ecma_metadata *metadata)
{
    struct cursor stream = metadata->pdb;

    cursor_take(&stream, 20 + 4); /* id, entry point */
    uint64_t present = cursor_u64(&stream);
    for (unsigned id = 0; id < MD_DOCUMENT; id++) {
        if (present >> id & 1)
            metadata->tables[id].count = cursor_u32(&stream);
    }
}

static struct error *parse_tables(struct ecma_metadata *metadata, struct cursor stream)
{
    cursor_take(&stream, 4 + 1 + 1); /* reserved, version */
    uint8_t wide_heaps = cursor_u8(&stream);
    cursor_u8(&stream);
    uint64_t present = cursor_u64(&stream);
    cursor_u64(&stream); /* which are sorted */
    for (unsigned id = 0; id < MD_TABLES; id++)
        metadata->tables[id].count = present >> id & 1 ? cursor_u32(&stream) : 0;
    cursor_take(&stream, wide_heaps & HAS_EXTRA_WORD ? 4 : 0);
    count_assembly_rows(metadata);

    bool is_lost = false;
    for (unsigned id = 0; id < MD_TABLES; id++) {
        struct ecma_table *table = &metadata->tables[id];
        if (!(present >> id & 1))
            continue;
        is_lost |= table->count > 0 && !columns[id][0];
        for (unsigned i = 0; i < MOST_COLUMNS && columns[id][i]; i++) {
            table->row_size += is_wide(metadata, wide_heaps, columns[id][i]) ? 4 : 2;
            table->offsets[i + 1] = table->row_size;
        }
        if (!is_lost)
            table->rows = cursor_take(&stream, (uint64_t)table->count * table->row_size);
    }
    for (unsigned id = 0; id < MD_TABLES; id++)
        metadata->tables[id].count = metadata->tables[id].rows ? metadata->tables[id].count : 0;
    return cursor_check(&stream, "the table stream");
}

struct error *ecma_parse(struct ecma_metadata *metadata, const void *bytes, size_t size)
{
    const struct cursor none = cursor_over(NULL, 0);
    struct cursor header = cursor_over(bytes, size);
    struct cursor tables = none;

    *metadata = (struct ecma_metadata){.strings = none, .blobs = none, .guids = none, .pdb = none};
    if (cursor_u32(&header) != load_u32(ECMA_MAGIC))
        return error_new("it has no ECMA-335 metadata");
    cursor_take(&header, 2 + 2 + 4);           /* version, reserved */
    cursor_take(&header, cursor_u32(&header)); /* the runtime's version */
    cursor_u16(&header);                       /* flags */
    for (unsigned count = cursor_u16(&header); count > 0 && !header.overrun; count--) {
        struct cursor whole = cursor_over(bytes, size);
        cursor_take(&whole, cursor_u32(&header));
        struct cursor stream = cursor_slice(&whole, cursor_u32(&header));
        const char *name = cursor_string(&header);
        cursor_take(&header, -cursor_offset(&header) % 4);
        TRY(cursor_check(&whole, "the metadata"));

        if (strcmp(name, "#~") == 0)
            tables = stream;
        else if (strcmp(name, "#Strings") == 0 && cursor_left(&stream) > 0 && !stream.end[-1])
            metadata->strings = stream;
        else if (strcmp(name, "#Blob") == 0)
            metadata->blobs = stream;
        else if (strcmp(name, "#GUID") == 0)
            metadata->guids = stream;
        else if (strcmp(name, "#Pdb") == 0)
            metadata->pdb = stream;
    }
    TRY(cursor_check(&header, "the metadata's header"));
    return parse_tables(metadata, tables);
}

struct cursor ecma_blob(const struct ecma_metadata *metadata, uint32_t index)
{
    struct cursor heap = metadata->blobs;

    cursor_take(&heap, index);
    struct cursor blob = cursor_slice(&heap, cursor_compressed(&heap));
    blob.overrun = heap.overrun;
    return blob;
}

/* The first bits say whether 7, 14 or 29 follow, the highest first. */
static uint32_t take_compressed(struct cursor *cursor, unsigned *bits)
{
    uint32_t value = cursor_u8(cursor);

    *bits = value < 0x80 ? 7 : value < 0xc0 ? 14 : 29;
    for (unsigned taken = 8; taken < *bits; taken += 8)
        value = value << 8 | cursor_u8(cursor);
    return value & ((1U << *bits) - 1);
}

uint32_t cursor_compressed(struct cursor *cursor)
{
    unsigned bits;

    return take_compressed(cursor, &bits);
}

int32_t cursor_compressed_signed(struct cursor *cursor)
{
    unsigned bits;
    uint32_t rotated = take_compressed(cursor, &bits);

    return (int32_t)(rotated >> 1) - (rotated & 1 ? 1 << (bits - 1) : 0);
}
