/* The numbers and names of the nettrace format, which reader and writer share. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define NETTRACE_MAGIC "Nettrace"

/* Before format 6, a block is an object of PerfView's serializer. */
#define SERIALIZER_MAGIC "\x14\0\0\0!FastSerialization.1"

enum object_tag {
    TAG_NULL = 1,
    TAG_BEGIN = 4,
    TAG_BEGIN_PRIVATE,
    TAG_END,
};

enum block_kind {
    BLOCK_END,
    BLOCK_TRACE,
    BLOCK_EVENTS,
    BLOCK_METADATA,
    BLOCK_SEQUENCE_POINT,
    BLOCK_STACKS,
    BLOCK_THREADS,
    BLOCK_REMOVED_THREADS,
    BLOCK_LABELS,
    BLOCK_UNKNOWN,
};

enum {
    BLOCK_SIZE_BITS = 24, /* in format 6; the kind is above them */
    MAX_BLOCK_SIZE = (1 << BLOCK_SIZE_BITS) - 1,
    EVENT_BLOCK_HEADER_SIZE = 20,
    EVENT_BLOCK_IS_COMPRESSED = 1,
};

/* Which parts of a compressed event header differ from the one before. */
enum header_flag {
    HEADER_TYPE = 1 << 0,
    HEADER_SEQUENCE = 1 << 1, /* with the capturing thread and the processor */
    HEADER_THREAD = 1 << 2,
    HEADER_STACK = 1 << 3,
    HEADER_LABELS = 1 << 4, /* before format 6, the activity */
    HEADER_RELATED_ACTIVITY = 1 << 5,
    HEADER_IS_SORTED = 1 << 6,
    HEADER_SIZE = 1 << 7,
};

enum sequence_point_flag {
    POINT_FORGETS_THREADS = 1 << 0,
    POINT_FORGETS_TYPES = 1 << 1,
};

enum type_code {
    CODE_OBJECT = 1,
    CODE_BOOL32 = 3,
    CODE_CHAR16,
    CODE_I8,
    CODE_U8,
    CODE_I16,
    CODE_U16,
    CODE_I32,
    CODE_U32,
    CODE_I64,
    CODE_U64,
    CODE_F32,
    CODE_F64,
    CODE_DECIMAL,
    CODE_DATETIME,
    CODE_GUID,
    CODE_STRING16,
    CODE_ARRAY,
    CODE_VARINT,
    CODE_VARUINT,
    CODE_FIXED_ARRAY,
    CODE_CHAR8,
    CODE_RELATIVE_ARRAY,
    CODE_ABSOLUTE_ARRAY,
    CODE_BOOL8,
};

enum metadata_tag {
    METADATA_OPCODE = 1,
    METADATA_FIELDS, /* format 5 only */
    METADATA_KEYWORDS,
    METADATA_MESSAGE,
    METADATA_DESCRIPTION,
    METADATA_KEY_VALUE,
    METADATA_PROVIDER_GUID,
    METADATA_LEVEL,
    METADATA_VERSION,
};

enum thread_tag {
    THREAD_NAME = 1,
    THREAD_PID,
    THREAD_TID,
    THREAD_KEY_VALUE,
};

enum label_tag {
    LABEL_ACTIVITY = 1,
    LABEL_RELATED_ACTIVITY,
    LABEL_TRACE_ID,
    LABEL_SPAN_ID,
    LABEL_TEXT,
    LABEL_NUMBER,
    LABEL_OPCODE,
    LABEL_KEYWORDS,
    LABEL_LEVEL,
    LABEL_VERSION,
    LABEL_IS_LAST = 0x80,
};

/* Keys of the trace. */
#define KEY_PROCESSORS "HardwareThreadCount"
#define KEY_PID "ProcessId"
#define KEY_SAMPLE_INTERVAL "ExpectedCPUSamplingRate"

/* Our own keys, for what the format has no place for. See docs/internals/file-formats.md. */
#define KEY_START_NANOSECONDS "clrlens.StartNanoseconds"
#define KEY_LAYOUT "clrlens.Layout"
#define KEY_MACHINE "clrlens.Machine"
#define KEY_POINTER_SIZE "clrlens.PointerSize"
#define KEY_PROCESS_NAME "clrlens.ProcessName"

/*
 * A type of OWN_PROVIDER with one of these names has no events. That it is defined says that the
 * trace was made from input with that fault. The second one's event id is the number of parts.
 */
#define TYPE_IS_CUT "IsCut"
#define TYPE_IS_DAMAGED "IsDamaged"

/* A string of format 6: UTF-8 after its size. */
static inline struct cursor cursor_text(struct cursor *cursor)
{
    return cursor_slice(cursor, cursor_varuint(cursor));
}

/* Rows have 64 KB, so a name that is absurdly long is shortened. */
static inline void buffer_text(struct buffer *buffer, const char *text)
{
    size_t size = strnlen(text, 4096);

    buffer_varuint(buffer, size);
    buffer_append(buffer, text, size);
}

/* These two put a 16-bit size before what is appended between them. False means too large. */
static inline size_t begin_sized(struct buffer *buffer)
{
    buffer_u16(buffer, 0);
    return buffer->size;
}

static inline bool end_sized(struct buffer *buffer, size_t start)
{
    uint16_t size = (uint16_t)(buffer->size - start);

    if (!buffer->failed)
        memcpy(buffer->data + start - sizeof(size), &size, sizeof(size));
    return size == buffer->size - start;
}

static inline bool text_is(struct cursor text, const char *string)
{
    return cursor_left(&text) == strlen(string) && memcmp(text.at, string, strlen(string)) == 0;
}

/* The decimal number that the text starts with, or 0. It steps over one more character. */
static inline uint64_t text_number(struct cursor *text)
{
    uint64_t number = 0;

    while (cursor_left(text) > 0) {
        unsigned digit = cursor_u8(text) - (unsigned)'0';
        if (digit > 9)
            break;
        number = number * 10 + digit;
    }
    return number;
}
