/* What a module says of itself and its fields. Each text is valid until the next call. */
#pragma once

#include "sos.h"

/* Places in the table of IMetaDataImport. */
enum {
    METADATA_CLOSE_ENUM = 3,
    METADATA_TYPE = 12,
    METADATA_ENUM_FIELDS = 20,
    METADATA_FIND_METHOD = 27,
    METADATA_METHOD = 30,
    METADATA_FIELD = 57,
    METADATA_ATTRIBUTE = 60,
    METADATA_OUTER_TYPE = 62,
};

/* Borrowed until the next call; NULL if it cannot be read. */
struct com_object *metadata_of(uint64_t module);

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
