/* Numbers, enums, dates and the other values of .NET that people read as one word. */
#pragma once

#include "model/value.h"
#include "snapshot/objects.h"

/*
 * False if the place holds a reference, or a struct that is not one of these. A value that is text,
 * as an enum's name or a date is, is left in `text`, and is of the kind VALUE_NAMED.
 */
bool read_scalar(struct object_reader *reader, struct place place, struct buffer *text,
                 struct value *value);
