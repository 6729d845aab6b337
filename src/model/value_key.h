/* Values as the keys of groups. Those that read the same, such as 5 and 0x5, are equal. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "model/value.h"

/* Appends bytes that are the same for equal values, and for no others. */
void value_append_key(struct buffer *key, const struct value *value);

/* Negative, 0 or positive. Null comes first, and numbers before texts. */
int value_compare(const struct value *a, const struct value *b);

/* Makes the value borrow from the arena, all but the names in a record. */
MUST_USE struct error *value_keep(struct arena *arena, struct value *value);
