/* The types of a snapshot, each read when it is first asked for, and its static fields. */
#pragma once

#include "snapshot/snapshot.h"

/* An object starts with its method table. That of an array or string is followed by its length. */
enum {
    OBJECT_FIELDS = 8,
    OBJECT_LENGTH = 8,
    STRING_CHARACTERS = 12,
    OBJECT_HEADER = 8, /* lies before the object, but counts in its size */
};

/* The GC marks objects in these bits of the pointer to their method table. */
#define MARK_BITS UINT64_C(7)

struct snapshot_field {
    const char *name; /* a property's, for the field that the compiler made for one */
    uint64_t place;   /* from OBJECT_FIELDS, or from a struct's start; of a static, its address */
    uint64_t type; /* a method table, or 0. In a generic class it may only be like the real one. */
    enum element_type element_type;
};

struct snapshot_constant {
    const char *name;
    uint64_t bits;
};

struct snapshot_slots {
    uint32_t offset; /* in the object, or in each element of an array */
    uint32_t count;
};

struct snapshot_type {
    uint64_t address;   /* of its method table */
    const char *name;   /* as in C# */
    const char *module; /* a path; "" if unknown */
    const struct snapshot_type *parent;
    uint64_t element; /* of an array: a method table, or 0 */
    uint64_t loader;  /* the object that keeps a collectible type loaded, or 0 */
    uint32_t base_size;
    uint32_t element_size; /* 0 unless it is an array or a string */
    bool is_struct;
    bool is_flags;                     /* an enum whose constants combine */
    VEC(struct snapshot_slots) slots;  /* where its references lie; all within its size */
    VEC(struct snapshot_field) fields; /* without those of its parent */
    VEC(struct snapshot_constant) constants;
};

/* Gives NULL for an address that is no method table. The type lives as long as the snapshot. */
MUST_USE struct error *snapshot_find_type(struct snapshot *snapshot, uint64_t address,
                                          const struct snapshot_type **type);

void snapshot_type_deinit(struct snapshot_type *type);

/* The field of that name in the type or its parents, or NULL. */
const struct snapshot_field *snapshot_type_field(const struct snapshot_type *type,
                                                 const char *name);

/* From an array's address to its first element. */
static inline uint32_t snapshot_elements_offset(const struct snapshot_type *type)
{
    return type->base_size - OBJECT_HEADER;
}

/* Appends the name of the reference at one of the type's slots: "_items", "pair.key" or nothing. */
MUST_USE struct error *snapshot_name_slot(struct snapshot *snapshot,
                                          const struct snapshot_type *type, uint32_t offset,
                                          struct buffer *name);

struct snapshot_static {
    struct snapshot_field
        field;       /* named "Shop.Cache.sessions"; a struct is a reference to its box */
    uint32_t tid;    /* of a thread static, which comes once for each thread */
    uint64_t loader; /* of a collectible class; the field lives as long as this does */
};

/* The name is borrowed for the call. A visitor must ask the snapshot nothing. */
typedef struct error *static_visitor(void *context, const struct snapshot_static *found);

MUST_USE struct error *snapshot_visit_statics(struct snapshot *snapshot, static_visitor *visit,
                                              void *context);
