/* A table's cells as the viewer reads them. */
#pragma once

#include "base/buffer.h"
#include "model/table.h"

/*
 * Appends JSON. What a double cannot hold, and what people read in hexadecimal, becomes a string.
 * Within a record, a very long text or list is cut, and ends by saying how much is missing.
 */
void page_cell(struct buffer *out, enum column_kind kind, const struct value *value);

const char *page_kind_name(enum column_kind kind);
