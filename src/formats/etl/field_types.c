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

/* Each reads like one of those in enum out_type. Texts, reals and bytes have only one way. */
static const struct {
    const char *name;
    enum out_type like;
} out_types[] = {
    [1] = {"string", OUT_STRING},        [2] = {"dateTime", OUT_DATETIME},
    [3] = {"byte", OUT_SIGNED},          [4] = {"unsignedByte", OUT_UNSIGNED},
    [5] = {"short", OUT_SIGNED},         [6] = {"unsignedShort", OUT_UNSIGNED},
    [7] = {"int", OUT_SIGNED},           [8] = {"unsignedInt", OUT_UNSIGNED},
    [9] = {"long", OUT_SIGNED},          [10] = {"unsignedLong", OUT_UNSIGNED},
    [13] = {"boolean", OUT_BOOLEAN},     [15] = {"hexBinary", OUT_HEX},
    [16] = {"HexInt8", OUT_HEX},         [17] = {"HexInt16", OUT_HEX},
    [18] = {"HexInt32", OUT_HEX},        [19] = {"HexInt64", OUT_HEX},
    [20] = {"PID", OUT_UNSIGNED},        [21] = {"TID", OUT_UNSIGNED},
    [22] = {"Port", OUT_PORT},           [23] = {"IPv4", OUT_IPV4},
    [24] = {"IPv6", OUT_IPV6},           [25] = {"SocketAddress", OUT_SOCKET_ADDRESS},
    [27] = {"ETWTIME", OUT_UNSIGNED},    [29] = {"ErrorCode", OUT_HEX},
    [30] = {"Win32Error", OUT_UNSIGNED}, [31] = {"NTSTATUS", OUT_HEX},
    [32] = {"HResult", OUT_HEX},         [33] = {"DateTimeCultureInsensitive", OUT_DATETIME},
    [37] = {"CodePointer", OUT_HEX},     [38] = {"DateTimeUtc", OUT_DATETIME},
};

unsigned out_type_named(const char *name)
{
    for (unsigned i = 0; i < ARRAY_SIZE(out_types); i++) {
        if (out_types[i].name && strcasecmp(out_types[i].name, name) == 0)
            return i;
    }
    return OUT_DEFAULT;
}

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

static void reinterpret_integer(struct field *field, enum out_type out)
{
    static const struct {
        enum out_type out;
        enum field_type from, to;
    } readings[] = {
        {OUT_STRING, FIELD_U8, FIELD_CHAR8},
        {OUT_STRING, FIELD_U16, FIELD_CHAR16},
        {OUT_DATETIME, FIELD_U64, FIELD_FILETIME},
        {OUT_BOOLEAN, FIELD_U8, FIELD_BOOL8},
        {OUT_BOOLEAN, FIELD_U32, FIELD_BOOL32},
        {OUT_PORT, FIELD_U16, FIELD_PORT},
        {OUT_IPV4, FIELD_U32, FIELD_IPV4},
        {OUT_IPV6, FIELD_U8, FIELD_IPV6_BYTE},
        {OUT_SOCKET_ADDRESS, FIELD_U8, FIELD_SOCKADDR_BYTE},
    };
    unsigned width = field->type % FIELD_U8; /* the logarithm of its size */

    if (out == OUT_SIGNED || out == OUT_UNSIGNED || out == OUT_HEX) {
        field->type = (out == OUT_SIGNED ? FIELD_I8 : FIELD_U8) + width;
        field->is_hex = out == OUT_HEX;
    }
    for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
        if (readings[i].out == out && readings[i].from == FIELD_U8 + width)
            field->type = readings[i].to;
    }
}

void field_set_out_type(struct field *field, unsigned out_type)
{
    enum out_type out = out_type < ARRAY_SIZE(out_types) ? out_types[out_type].like : OUT_DEFAULT;

    if (field->type <= FIELD_U64) {
        reinterpret_integer(field, out);
    } else if (field->type == FIELD_POINTER && (out == OUT_SIGNED || out == OUT_UNSIGNED)) {
        field->type = FIELD_SIZE;
    } else if (field->members.fields == sid_fields && out == OUT_STRING) {
        *field = (struct field){field->name, FIELD_SID};
    } else if (field->type == FIELD_BYTE && out == OUT_SOCKET_ADDRESS) {
        field->type = FIELD_SOCKADDR_BYTE;
    } else if (field->type == FIELD_BYTE && out == OUT_IPV6) {
        field->type = FIELD_IPV6_BYTE;
        if (field->repeat == REPEAT_TO_END)
            field_set_length(field, REPEAT_FIXED, IPV6_SIZE);
    }
}
