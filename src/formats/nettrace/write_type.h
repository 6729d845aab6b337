/* Describes an event type in format 6. For writer.c. */
#pragma once

#include "base/buffer.h"
#include "model/schema.h"

/* Appends a row of a metadata block. A layout that is too large for one is left out. */
void write_type(struct buffer *out, uint32_t number, const struct event_type *type);
