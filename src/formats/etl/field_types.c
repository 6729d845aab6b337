#include "formats/etl/field_types.h"

#include <strings.h>

const struct field sid_fields[4] = {
    {"Revision", FIELD_U8},
    {"SubAuthorityCount", FIELD_U8},
    {"IdentifierAuthority", FIELD_BYTE, REPEAT_FIXED, 6},
    {"SubAuthority", FIELD_U32, REPEAT_BY_FIELD, 1},
};

static const struct field in_types[] = {
    [1] = {"UnicodeString", FIELD_STRING16},
    [2] = {"AnsiString", FIELD_STRING8},
    [3] = {"Int8", FIELD_I8},
    [4] = {"UInt8", FIELD_U8},
    [5] = {"Int16", FIELD_I16},
    [6] = {"UInt16", FIELD_U16},
    [7] = {"Int32", FIELD_I32},
    [8] = {"UInt32", FIELD_U32},
    [9] = {"Int64", FIELD_I64},
    [10] = {"UInt64", FIELD_U64},
    [11] = {"Float", FIELD_F32},
    [12] = {"Double", FIELD_F64},
    [13] = {"Boolean", FIELD_BOOL32},
    [IN_BINARY] = {"Binary", FIELD_BYTE, REPEAT_TO_END},
    [15] = {"GUID", FIELD_GUID},
    [16] = {"Pointer", FIELD_POINTER},
    [17] = {"FILETIME", FIELD_FILETIME},
    [18] = {"SYSTEMTIME", FIELD_SYSTEMTIME},
    [IN_SID] = {"SID", FIELD_STRUCT, .members = {sid_fields, ARRAY_SIZE(sid_fields)}},
    [20] = {"HexInt32", FIELD_U32, .is_hex = true},
    [21] = {"HexInt64", FIELD_U64, .is_hex = true},
    [22] = {"CountedUnicodeString", FIELD_CHAR16, REPEAT_SIZED},
    [23] = {"CountedAnsiString", FIELD_CHAR8, REPEAT_SIZED},
    [IN_COUNTED_BINARY] = {"CountedBinary", FIELD_BYTE, REPEAT_SIZED},
};

unsigned in_type_named(const char *name)
{
    for (unsigned i = 0; i < ARRAY_SIZE(in_types); i++) {
        if (in_types[i].name && strcasecmp(in_types[i].name, name) == 0)
            return i;
    }
    return IN_UNKNOWN;
}

bool field_set_in_type(struct field *field, unsigned in_type)
{
    const char *name = field->name;

    if (in_type >= ARRAY_SIZE(in_types) || !in_types[in_type].name)
        return false;
    *field = in_types[in_type];
    field->name = name;
    return true;
}

void field_set_length(struct field *field, enum field_repeat repeat, uint32_t length)
{
    if (field->type == FIELD_STRING16 || field->type == FIELD_STRING8)
        field->type = field->type == FIELD_STRING16 ? FIELD_CHAR16 : FIELD_CHAR8;
    else if (field->repeat != REPEAT_TO_END)
        return;
    field->repeat = repeat;
    field->count = length;
}
