/* What a kind of event is called and how its payload is laid out, as data. */
#pragma once

#include "base/common.h"

/* Traces hold the values of this enumeration and the next, so new ones go at their ends. */
enum field_type {
    FIELD_I8,
    FIELD_I16,
    FIELD_I32,
    FIELD_I64,
    FIELD_U8,
    FIELD_U16,
    FIELD_U32,
    FIELD_U64,
    FIELD_F32,
    FIELD_F64,
    FIELD_BOOL8,
    FIELD_BOOL32,
    FIELD_POINTER, /* as wide as the event says */
    FIELD_SIZE,    /* a number as wide as a pointer */
    FIELD_VARINT,
    FIELD_VARUINT,
    FIELD_GUID,
    FIELD_FILETIME,   /* 100 ns since 1601 */
    FIELD_SYSTEMTIME, /* eight 16-bit parts, from the year to the millisecond */
    FIELD_BYTE,       /* repeated, it is raw bytes */
    FIELD_CHAR8,      /* repeated, these two are one text */
    FIELD_CHAR16,
    FIELD_STRING8, /* these two end with a NUL */
    FIELD_STRING16,
    FIELD_STRUCT,
    FIELD_PORT, /* these two are in network byte order */
    FIELD_IPV4,
    FIELD_IPV6_BYTE, /* repeated, these two are one address, or else raw bytes */
    FIELD_SOCKADDR_BYTE,
    FIELD_SID, /* a security identifier of Windows */
    LAST_FIELD_TYPE = FIELD_SID
};

enum field_repeat {
    REPEAT_ONCE,
    REPEAT_FIXED,    /* `count` times */
    REPEAT_BY_FIELD, /* as often as the earlier sibling at index `count` says */
    REPEAT_COUNTED,  /* after a 16-bit count */
    REPEAT_SIZED,    /* after a 16-bit size in bytes */
    REPEAT_RELATIVE, /* elsewhere: a 16-bit offset from this field's end, and a 16-bit size */
    REPEAT_ABSOLUTE, /* the same, with the offset from the payload's start */
    REPEAT_TO_END,
};

struct enumerator {
    uint64_t value;
    const char *name;
};

struct enumeration {
    const struct enumerator *items;
    size_t count;
    bool is_flags; /* then a value reads as "A|B" */
};

struct layout {
    const struct field *fields;
    size_t count;
};

struct field {
    const char *name;
    enum field_type type;
    enum field_repeat repeat;
    uint32_t count;
    bool is_hex;
    bool is_aligned; /* to the size of a pointer, counting from the start of its struct */
    uint8_t since;   /* the version of the event that added this field and those after it */
    const struct enumeration *enumeration;
    struct layout members; /* of a struct; one whose only member is named "" is that member */
};

/* Readers refuse layouts that nest deeper, which bounds every recursion over fields and values. */
enum {
    MAX_LAYOUT_DEPTH = 16
};

enum event_opcode {
    OPCODE_INFO,
    OPCODE_START,
    OPCODE_STOP
};

struct event_type {
    uint32_t index; /* in its catalog */
    const char *provider;
    const char *name;
    uint32_t id;
    uint8_t version;
    uint8_t level;
    uint8_t opcode;
    uint64_t keywords;
    struct layout layout;
    /*
     * A layout from our own tables is right as far as the payload goes, whatever its version. One
     * that a trace declares is believed only if it fits the payload exactly, unless its end is
     * loose: then more bytes may follow it, and a last string may lack its NUL.
     */
    bool is_built_in;
    bool has_loose_end;
    /* A self-describing EventSource declares bools of four bytes like any other, but writes one. */
    bool has_doubtful_bools;
    struct interner *misfits; /* its catalog's, or NULL */
};
