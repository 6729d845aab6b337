/* The names of types, modules and fields. Each text is valid until the next call. */
#pragma once

#include "sos.h"

/* As the runtime writes it, with its arguments. NULL if it cannot be read. */
const char16_t *type_name(uint64_t type, const struct sos_type *data);

/* The path of its file, or else its own name, or else NULL. */
const char16_t *module_name(uint64_t module);

struct field_definition {
    const char16_t *name;
    bool is_in_image; /* a static whose bytes lie in the assembly's file */
    bool is_constant;
    uint64_t constant; /* of a whole number, without its sign extended */
};

bool define_field(uint64_t module, uint32_t token, struct field_definition *field);

/* Sends a DAC_CONSTANT for each of an enum's. */
void send_constants(const struct sos_type *data);
