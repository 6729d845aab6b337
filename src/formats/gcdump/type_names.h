/* The names that a .gcdump gives its types. */
#pragma once

#include "base/buffer.h"

enum {
    BUCKET_COUNT = 7
};

/* Objects above 1,000 bytes count as a type of their own for each power of ten. 0 is the rest. */
unsigned bucket_of_size(uint64_t size);
void bucket_append_suffix(struct buffer *name, unsigned bucket);

/* The length of the name without its bucket. */
size_t length_without_bucket(const char *name);

/* Appends a name of dotnet-gcdump's, as near to C# as can be without the arities that it drops. */
void append_peer_type_name(struct buffer *out, const char *name, size_t length);
