/* What an assembly declares. Types are rows of its TypeDef table, named as the runtime would. */
#pragma once

#include "base/buffer.h"
#include "symbols/ecma/metadata.h"
#include "symbols/ecma/pdb_id.h"

/* Zero-initialised, it declares nothing. */
struct assembly {
    struct buffer bytes;
    struct ecma_metadata metadata;
    struct pdb_id pdb_id;
};

void assembly_deinit(struct assembly *assembly);

/* Replaces what it held. */
MUST_USE struct error *assembly_read(struct assembly *assembly, int fd);

/* Without namespace or outer type: "Dictionary`2". */
const char *assembly_type_name(const struct assembly *assembly, uint32_t type);

/* The type in which it is nested, or 0. */
uint32_t assembly_outer_type(const struct assembly *assembly, uint32_t type);

/* Appends "System.Collections.Generic.Dictionary`2+Entry". */
void assembly_append_type(const struct assembly *assembly, uint32_t type, struct buffer *out);

/* Methods are rows of the MethodDef table. This is the name alone. */
const char *assembly_method_name(const struct assembly *assembly, uint32_t method);

/* Appends the full name, as clr/names.h gives it. */
void assembly_append_method(const struct assembly *assembly, uint32_t method, struct buffer *out);

/* Zero-initialised, it is before the first. */
struct static_field {
    uint32_t type;
    uint32_t row;
    const char *name;
};

/* Moves to the next static field that can hold an object. */
bool assembly_next_static(const struct assembly *assembly, struct static_field *field);
