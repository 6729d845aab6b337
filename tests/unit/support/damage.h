/* Files in memory, and seeded damage to them. */
#pragma once

#include "base/buffer.h"

/* A descriptor, which the caller closes. */
int memory_file(const struct buffer *contents);

/* Replaces `copy` with the original, in which a few bytes are changed and the end may be cut. */
void damaged_copy(struct buffer *copy, const struct buffer *original, uint64_t *seed);
