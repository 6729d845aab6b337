/* The plain LZ77 variant of XPRESS ([MS-XCA]), in which Windows compresses ETW buffers. */
#pragma once

#include "base/cursor.h"

/* Fills `out`, and returns how far: less than `capacity` if the input is short or unsound. */
size_t xpress_decompress(struct cursor packed, uint8_t *out, size_t capacity);
