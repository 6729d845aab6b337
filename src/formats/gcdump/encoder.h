/* Appends the values and objects of .NET's FastSerialization. */
#pragma once

#include "base/buffer.h"

/* NULL gives the null string. */
void encode_string(struct buffer *out, const char *string);
void encode_float(struct buffer *out, float number);

/* Each object defines its class anew: a reference to an earlier one could not lie beyond 2 GB. */
void encode_begin(struct buffer *out, const char *class, uint32_t version, uint32_t oldest_reader);
void encode_end(struct buffer *out);
