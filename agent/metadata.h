/*
 * The names of types and fields. The runtime may let a collection happen in these calls, so they
 * are not for the delivery of an event, nor for a thread that holds a lock of the agent's.
 */
#pragma once

#include "objects.h"

enum {
    LONGEST_NAME = 1024
};

/* Set `length` to 0. It ends with a NUL once anything is added, and a longer one is cut. */
struct name {
    uint32_t length;
    char16_t units[LONGEST_NAME];
};

void name_add(struct name *name, const char16_t *text);

/* In bytes, with its NUL. */
static inline size_t name_size(const struct name *name)
{
    return (name->length + 1) * sizeof(char16_t);
}

/* Stands for a class that has no metadata. */
#define UNKNOWN_CLASS u"?"

/* In the runtime's spelling: Dictionary`2+Entry[System.String,App.Item][]. */
void name_add_class(struct name *name, struct runtime *runtime, uintptr_t class);

/* One module's IMetaDataImport. */
struct metadata {
    com_method *const *methods;
};

/* NULL if it has none. */
struct metadata *metadata_open(struct runtime *runtime, uintptr_t module);

/* For CLEANUP. */
void metadata_close(struct metadata **metadata);

/* With its namespace and the types around it. */
void name_add_type(struct name *name, struct metadata *metadata, uint32_t type);
void name_add_field(struct name *name, struct metadata *metadata, uint32_t field);

#define FIELD_TOKEN(row) (UINT32_C(0x04000000) | (row))

struct field_facts {
    uint32_t type; /* that declares it */
    bool is_static;
    bool is_reference;
    bool is_struct;
};

/* False if there is no such field. One that is a constant or per thread may count as static. */
bool metadata_field(struct metadata *metadata, uint32_t field, struct field_facts *facts);

/* The token of any of the type's methods, or 0. */
uint32_t metadata_any_method(struct metadata *metadata, uint32_t type);
