/* Text measured, cut and wrapped in the columns of a terminal. */
#pragma once

#include "base/buffer.h"

/* How many terminal columns the text takes. */
size_t text_width(const char *text);

/* Appends at most `width` columns: a longer text loses its middle, as both ends of a name tell. */
void text_fit(struct buffer *out, const char *text, size_t width);

/*
 * Appends the lines, broken at spaces to `width` unless that is 0. Each keeps its indentation.
 * Control characters are escaped.
 */
void text_wrap(struct buffer *out, const char *text, size_t width);
