#include "base/buffer.h"

#include <stdio.h>

#include "base/large_array.h"

enum {
    FIRST_CAPACITY = 127
};

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_grow(struct buffer *buffer, size_t added)
{
    if (!buffer->failed && added < PTRDIFF_MAX - buffer->size) {
        size_t capacity = MAX(2 * buffer->capacity, FIRST_CAPACITY);
        capacity = MAX(capacity, buffer->size + added);
        char *data = large_array_grow(buffer->data, buffer->capacity, capacity + 1, 1);
        if (data) {
            buffer->data = data;
            buffer->capacity = capacity;
            return true;
        }
    }
    buffer->failed = true;
    return false;
}

void buffer_repeat(struct buffer *buffer, char character, size_t count)
{
    if (count > 0 && buffer_reserve(buffer, count)) {
        memset(buffer->data + buffer->size, character, count);
        buffer->size += count;
    }
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    /* The first round learns the length, if the text does not fit. */
    for (size_t needed = 1; buffer_reserve(buffer, needed);) {
        size_t room = buffer->capacity - buffer->size;
        va_list copy;
        va_copy(copy, arguments);
        needed = (size_t)vsnprintf(buffer->data + buffer->size, room + 1, format, copy);
        va_end(copy);
        if (needed <= room) {
            buffer->size += needed;
            return;
        }
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_decimal(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t first = sizeof(digits);

    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    buffer_append(buffer, digits + first, sizeof(digits) - first);
}

void buffer_hex(struct buffer *buffer, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < size; i++) {
        buffer_putc(buffer, digits[bytes[i] >> 4]);
        buffer_putc(buffer, digits[bytes[i] & 0xf]);
    }
}
