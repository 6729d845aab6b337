/* UTF-8 and UTF-16. Whatever is not valid in them becomes U+FFFD. */
#pragma once

#include "base/buffer.h"
#include "base/characters.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

bool is_character(uint32_t code);

/* Whether the byte is one of a character's, but not its first. */
static inline bool utf8_continues(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Decodes the character at `*at`, which must be before `end`, and steps over it. */
uint32_t utf8_next(const char **at, const char *end);

void utf8_append(struct buffer *out, uint32_t character);
void utf8_append_valid(struct buffer *out, const char *text, size_t size);

/* Appends, as UTF-8, little-endian UTF-16 of any alignment. */
void utf8_from_utf16(struct buffer *out, const void *utf16, size_t units);

/* Appends the string as little-endian UTF-16, with its NUL. */
void utf16_from_utf8(struct buffer *out, const char *utf8);
