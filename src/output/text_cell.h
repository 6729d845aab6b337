/* Single values and lines as people read them. All that these write is safe for a terminal. */
#pragma once

#include "base/buffer.h"
#include "model/table.h"

void text_cell(struct buffer *out, enum column_kind kind, const struct value *value);

/* How many terminal columns the text takes. */
size_t text_width(const char *text);

/* Appends at most `width` columns: a longer text loses its middle, as both ends of a name tell. */
void text_fit(struct buffer *out, const char *text, size_t width);

/* Appends the lines, broken at spaces to `width` unless that is 0. Each keeps its indentation. */
void text_wrap(struct buffer *out, const char *text, size_t width);
