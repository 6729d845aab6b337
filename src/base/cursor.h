/*
 * Reads little-endian values from untrusted bytes.
 *
 * A read past the end yields zero and marks the cursor as overrun, for good. So a parser reads a
 * whole record and checks once, before it acts on what it read.
 */
#pragma once

#include <string.h>

#include "base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are loaded as they lie");

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    uint64_t end_offset; /* where `end` lies in the file, for messages */
    bool overrun;
};

/* Over bytes that start at `offset` in their file. */
static inline struct cursor cursor_at_offset(const void *bytes, size_t size, uint64_t offset)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct cursor){.at = start, .end = start + size, .end_offset = offset + size};
}

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return cursor_at_offset(bytes, size, 0);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_offset(const struct cursor *cursor)
{
    return cursor->end_offset - cursor_left(cursor);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->overrun = true;
}

/* Steps over `size` bytes and returns them, or NULL if there are fewer. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

/* Steps over `size` bytes and returns a cursor confined to them. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    uint64_t offset = cursor_offset(cursor);
    const uint8_t *bytes = cursor_take(cursor, size);
    struct cursor slice = cursor_at_offset(bytes, bytes ? size : 0, offset);

    slice.overrun = !bytes;
    return slice;
}

static inline void cursor_copy(struct cursor *cursor, void *into, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);

    if (LIKELY(bytes))
        memcpy(into, bytes, size);
    else
        memset(into, 0, size);
}

/* Defines cursor_u8() and its kin, and load_u8() and its kin for bytes already bounds-checked. */
#define DEFINE_READERS(name, type)                                                                 \
    static inline type load_##name(const void *bytes)                                              \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, bytes, sizeof(value));                                                      \
        return value;                                                                              \
    }                                                                                              \
    static inline type cursor_##name(struct cursor *cursor)                                        \
    {                                                                                              \
        type value;                                                                                \
        cursor_copy(cursor, &value, sizeof(value));                                                \
        return value;                                                                              \
    }
DEFINE_READERS(u8, uint8_t)
DEFINE_READERS(u16, uint16_t)
DEFINE_READERS(u32, uint32_t)
DEFINE_READERS(u64, uint64_t)
DEFINE_READERS(i32, int32_t)
DEFINE_READERS(i64, int64_t)
DEFINE_READERS(f32, float)
DEFINE_READERS(f64, double)
#undef DEFINE_READERS

static inline uint64_t cursor_pointer(struct cursor *cursor, unsigned pointer_size)
{
    return pointer_size == 4 ? cursor_u32(cursor) : cursor_u64(cursor);
}

/* Seven bits a byte, lowest first. More than ten bytes count as an overrun. */
static inline uint64_t cursor_varuint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && LIKELY(cursor->at < cursor->end); shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A varuint with its sign in the lowest bit. */
static inline int64_t cursor_varint(struct cursor *cursor)
{
    uint64_t zigzag = cursor_varuint(cursor);
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

/* Steps over a NUL-terminated string and returns it; "" if it has no end. */
const char *cursor_string(struct cursor *cursor);

/* The same for UTF-16: returns its first unit, and in `units` how many precede the NUL. */
const uint8_t *cursor_utf16(struct cursor *cursor, size_t *units);

/* NULL unless the cursor is overrun; then an error that says `what` is too short, and where. */
MUST_USE struct error *cursor_check(const struct cursor *cursor, const char *what);
