/* ETW's types of field, which manifests, merged files and TraceLogging all share. */
#pragma once

#include "base/error.h"
#include "model/schema.h"

enum in_type {
    IN_UNKNOWN = 0,
    IN_BINARY = 14,
    IN_SID = 19,
    IN_STRUCT = 24,
    IN_COUNTED_BINARY = 25,
};

/* The members of a security identifier. */
extern const struct field sid_fields[4];

/* From a manifest's name for it, without the prefix: "UInt32". */
unsigned in_type_named(const char *name);

/* False if the type is unknown. */
bool field_set_in_type(struct field *field, unsigned in_type);

/* Gives a text or bytes a length. It means nothing for other types. */
void field_set_length(struct field *field, enum field_repeat repeat, uint32_t length);
