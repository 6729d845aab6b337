/* The few ways in which text stands out on a terminal. */
#pragma once

#include "base/buffer.h"

enum font_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GRAPH,
    STYLE_WARNING,
};

/* Without color, these two append nothing. */
void font_style_begin(struct buffer *out, enum font_style style, bool has_color);
void font_style_end(struct buffer *out, enum font_style style, bool has_color);
