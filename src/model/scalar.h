/* The leaves of a payload: numbers, names, texts and times. For payload.c. */
#pragma once

#include "model/payload.h"

/* One element of any field but a struct. Too few bytes leave the cursor overrun. */
MUST_USE struct error *scalar_decode(struct payload_decoder *decoder, struct cursor *bytes,
                                     const struct field *field, unsigned pointer_size,
                                     struct value *value);

/* The size of a character or a byte, which make one value when repeated; else 0. */
size_t scalar_run_unit(enum field_type type);

MUST_USE struct error *scalar_decode_run(struct payload_decoder *decoder, struct cursor run,
                                         enum field_type type, struct value *value);
