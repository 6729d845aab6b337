/* A value as people read it, and safe for a terminal. */
#pragma once

#include "base/buffer.h"
#include "model/table.h"

void text_cell(struct buffer *out, enum column_kind kind, const struct value *value);
