/* A nested value for people: a line for each member, indented by its depth. */
#pragma once

#include "base/buffer.h"
#include "model/value.h"

/*
 * Appends "\n  name = value" for each member of the record. Texts are quoted, and names are not.
 * The members of an inner record whose names start with '@' make its heading.
 */
void outline_record(struct buffer *out, const struct value *record);

/* Any value on one line, in the same words. */
void outline_inline(struct buffer *out, const struct value *value);
