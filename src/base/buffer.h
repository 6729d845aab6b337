/*
 * Builds text or binary data. Zero-initialised, it is empty.
 *
 * When memory runs out the buffer stops growing and remembers that, so a writer appends freely and
 * calls buffer_check() once.
 */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/error.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity; /* not counting room for a final NUL */
    bool failed;
};

void buffer_deinit(struct buffer *buffer);

static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
}

static inline MUST_USE struct error *buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}

/* The contents with a NUL after them, valid until the next change. */
static inline const char *buffer_string(const struct buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

/* Makes room for `added` more bytes, which the caller may fill before it adds them to `size`. */
bool buffer_grow(struct buffer *buffer, size_t added);

static inline bool buffer_reserve(struct buffer *buffer, size_t added)
{
    return LIKELY(added <= buffer->capacity - buffer->size) || buffer_grow(buffer, added);
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0 && buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_puts(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

static inline void buffer_putc(struct buffer *buffer, char character)
{
    buffer_append(buffer, &character, 1);
}

void buffer_repeat(struct buffer *buffer, char character, size_t count);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

/* What "%" PRIu64 would print, several times faster. */
void buffer_decimal(struct buffer *buffer, uint64_t number);

/* Two lower-case digits for each byte. */
void buffer_hex(struct buffer *buffer, const uint8_t *bytes, size_t size);

/* Binary values, as the cursor reads them. */
static inline void buffer_u8(struct buffer *buffer, uint8_t value)
{
    buffer_append(buffer, &value, sizeof(value));
}

static inline void buffer_u16(struct buffer *buffer, uint16_t value)
{
    buffer_append(buffer, &value, sizeof(value));
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value)
{
    buffer_append(buffer, &value, sizeof(value));
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, sizeof(value));
}

static inline void buffer_varuint(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_u8(buffer, (uint8_t)(value | 0x80));
    buffer_u8(buffer, (uint8_t)value);
}
