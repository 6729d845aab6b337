/* What the DAC does not tell of a type, and the fields that it does. */
#pragma once

#include "sos.h"

/* The start of the runtime's MethodTable, which .NET 8 to 11 share. */
struct method_table {
    uint32_t flags;
    uint32_t base_size;
    uint64_t counts;
    uint64_t parent;
    uint64_t module;
    uint64_t auxiliary;
    uint64_t class;   /* or, with a low bit set, the method table that it shares code with */
    uint64_t element; /* of an array; a generic type has its dictionaries here */
};

#define TYPE_HAS_ELEMENTS UINT32_C(0x80000000) /* the low half of the flags is then their size */

enum {
    TYPE_CATEGORY = 0xc0000,
    TYPE_IS_STRUCT = 0x40000,
    TYPE_IS_ARRAY = 0x80000,

    TYPE_GENERICS = 0x30,
    TYPE_IS_INSTANTIATION = 0x10, /* and neither a definition nor shared code */
};

/* Whether it can be unloaded. `loader` is the object that prevents that, or 0 once that is dead. */
bool is_collectible(uint64_t type, uint64_t *loader);

/* The fields that a type itself declares: first those of its instances, and then its statics. */
struct field_iterator {
    struct sos_field field;
    struct sos_type_fields counts;
    uint32_t left;
};

struct field_iterator fields_of(uint64_t type, const struct sos_type *data);
bool fields_next(struct field_iterator *fields);
