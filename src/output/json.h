/* Writes JSON straight into a buffer, since a row must cost no allocation. */
#pragma once

#include "base/buffer.h"
#include "model/value.h"

/* The result is valid UTF-8 without control characters, whatever the text holds. */
void json_text(struct buffer *out, const char *text, size_t size);

static inline void json_string(struct buffer *out, const char *string)
{
    json_text(out, string, strlen(string));
}

/* The fewest digits that read back the same. NaN and the infinities become strings. */
void json_number(struct buffer *out, double number);

/* Enumerations go by name, bytes as a hexadecimal string, and every number in decimal. */
void json_value(struct buffer *out, const struct value *value);

/* The same, but a text, name or byte string comes bare: no quotes, no escapes. Null is nothing. */
void json_value_bare(struct buffer *out, const struct value *value);
