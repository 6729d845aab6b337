/* The declared types of fields, from their signatures. */
#pragma once

#include "symbols/ecma/assembly.h"

/*
 * Appends it as the runtime would name it, with "!0" for its class's first type parameter:
 * "System.Collections.Generic.List`1[!0]". False if no object can have a type of that name.
 */
bool assembly_append_field_type(const struct assembly *assembly, uint32_t field,
                                struct buffer *out);
