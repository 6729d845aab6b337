/* The few ways in which text stands out on a terminal. */
#pragma once

#include "base/buffer.h"

enum ink {
    INK_PLAIN,
    INK_BOLD,
    INK_DIM,
    INK_GRAPH,
    INK_WARNING,
};

/* Without color, these two append nothing. */
void ink_begin(struct buffer *out, enum ink ink, bool has_color);
void ink_end(struct buffer *out, enum ink ink, bool has_color);
