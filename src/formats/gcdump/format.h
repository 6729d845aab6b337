/* What the reader and the writer both know of the format. See docs/internals/file-formats.md. */
#pragma once

#include "base/cursor.h"

#define SIGNATURE "!FastSerialization.1"
#define DUMP_CLASS "GCHeapDump"
#define GRAPH_CLASS "Graphs.MemoryGraph"
#define MODULE_CLASS "Graphs.Module"
#define HEAP_INFO_CLASS "DotNetHeapInfo"
#define SEGMENT_CLASS "GCHeapDumpSegment"

enum tag {
    TAG_NULL = 1,
    TAG_REFERENCE = 2,
    TAG_BEGIN = 4,
    TAG_BEGIN_PRIVATE = 5,
    TAG_END = 6,
    TAG_BYTE = 8,
    TAG_INT16 = 9,
    TAG_INT32 = 10,
    TAG_INT64 = 11,
    TAG_REGION = 12,
    TAG_STRING = 13,
    TAG_BLOB = 14,
};

enum {
    DUMP_VERSION = 10,
    OLDEST_DUMP_VERSION = 9,
    NULL_STRING = -1,
    LONG_NODE_DATA = -1, /* ours: in place of a size beyond 31 bits, which then follows in 64 */
    SEGMENT_GENERATIONS = 5,
    MAX_NUMBER_SIZE = 5,
};

/* .NET counts time in ticks of 100 ns since the year 1. */
#define TICKS_BEFORE_1970 INT64_C(621355968000000000)
#define NANOSECONDS_PER_TICK 100

/* Nodes are made of signed numbers in groups of seven bits, the highest first. */
static inline size_t number_size(int32_t number)
{
    if (LIKELY(number >= -64 && number < 64))
        return 1;
    return (32U - (unsigned)__builtin_clrsb(number) + 6) / 7;
}

static inline uint8_t *number_put(uint8_t *at, int32_t number)
{
    for (size_t groups = number_size(number); --groups > 0;)
        *at++ = (uint8_t)(number >> 7 * groups | 0x80);
    *at++ = number & 0x7f;
    return at;
}

static inline int32_t cursor_number(struct cursor *cursor)
{
    uint8_t byte = cursor_u8(cursor);
    uint32_t number = (byte & 0x3fU) - (byte & 0x40U);

    for (size_t size = 1; byte >= 0x80; size++) {
        if (UNLIKELY(size == MAX_NUMBER_SIZE))
            cursor_fail(cursor);
        byte = cursor_u8(cursor);
        number = number << 7 | (byte & 0x7f);
    }
    return (int32_t)number;
}
