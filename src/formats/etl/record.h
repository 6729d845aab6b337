/* The records of a buffer. ETW has five kinds of header, which all come out in one form. */
#pragma once

#include "model/event.h"

/* The initialiser of a `struct guid`, from its five groups as they are written. */
/* clang-format off */
#define GUID_BYTE(group, index) (uint8_t)((uint64_t)(group) >> 8 * (index))
#define GUID_OF(a, b, c, d, e) {{                                                                  \
    GUID_BYTE(a, 0), GUID_BYTE(a, 1), GUID_BYTE(a, 2), GUID_BYTE(a, 3),                            \
    GUID_BYTE(b, 0), GUID_BYTE(b, 1), GUID_BYTE(c, 0), GUID_BYTE(c, 1),                            \
    GUID_BYTE(d, 1), GUID_BYTE(d, 0), GUID_BYTE(e, 5), GUID_BYTE(e, 4),                            \
    GUID_BYTE(e, 3), GUID_BYTE(e, 2), GUID_BYTE(e, 1), GUID_BYTE(e, 0)}}
/* clang-format on */

static inline bool guid_equals(const struct guid *a, const struct guid *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

/* False unless the text is a GUID, with or without braces. */
bool guid_parse(const char *text, struct guid *guid);

enum record_kind {
    RECORD_KERNEL,  /* it has no provider, and its id is a KERNEL_ID() */
    RECORD_CLASSIC, /* its id is its opcode */
    RECORD_MODERN,
    RECORD_STRING,  /* a modern one whose payload is a text */
    RECORD_MESSAGE, /* of WPP, whose formats are only in the program's PDB */
};

#define KERNEL_ID(group, opcode) ((group) << 8 | (opcode))
#define NO_OWNER UINT32_MAX

/* What tells one type of event from another. It has no padding. */
struct etl_descriptor {
    struct guid provider;
    uint64_t keywords;
    uint16_t id;
    uint16_t kind;
    uint8_t version;
    uint8_t level;
    uint8_t opcode;
    uint8_t pointer_size;
};

/* It borrows from its buffer. What it lacks is NULL or empty. */
struct etl_record {
    struct etl_descriptor descriptor;
    int64_t ticks;
    uint32_t pid; /* these two may be NO_OWNER */
    uint32_t tid;
    const struct guid *activity;
    const struct guid *related_activity;
    struct cursor payload;
    struct cursor frames; /* of the stack that it carries itself */
    uint8_t frame_size;
    struct cursor schema; /* these two are TraceLogging's */
    struct cursor traits;
};

/* Notes an item of a modern record's extended data. One of no interest changes nothing. */
void etl_record_extend(struct etl_record *record, unsigned type, struct cursor data);

/* Whether these four bytes can begin a record. */
bool etl_is_record_start(const uint8_t *bytes);

/*
 * Steps over the next record. False at the end, where damage leaves `records` overrun. A record
 * without a time keeps the `ticks` of the one before.
 */
bool etl_next_record(struct cursor *records, struct etl_record *record);
