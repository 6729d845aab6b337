/*
 * The names of the types and static fields that a runtime has reported, by process. It gives nested
 * types without their outer ones, and fields without their classes: see declarations.h.
 */
#pragma once

#include "model/heap_graph.h"
#include "symbols/ecma/metadata.h"
#include "symbols/modules.h"

struct reported_type {
    uint32_t process;
    uint32_t token;
    uint64_t id;
    uint64_t module_id;
    uint64_t element_id; /* 0 unless it is an array */
    const char *name;
    const char *outer; /* the full name of the type around it; "" if none is, NULL if not known */
};

/* In its assembly's table of types; 0 if it has none. */
static inline uint32_t type_definition_row(const struct reported_type *type)
{
    return token_row(type->token, MD_TYPE_DEF);
}

struct reported_static {
    uint32_t process;
    uint64_t id;    /* of the first field of this name */
    bool is_shared; /* by several fields */
    const char *name;
    const char *owner; /* the full name of its class, or NULL */
};

/* One of the fields of such a name. */
struct static_slot {
    uint32_t name; /* an index of the table's `statics` */
    uint64_t value_type;
    const char *owner; /* NULL unless it is known although the name's is not */
};

/* A static field of a generic class, with "!0" for the first type parameter. */
struct generic_static {
    uint32_t process;
    bool is_own;      /* the user's */
    const char *name; /* "Shop.Registry<!0>.all" */
    const char *type; /* "System.Collections.Generic.List<!0>" */
};

/* Zero-initialised, it is empty. */
struct type_table {
    VEC(struct reported_type) types;
    VEC(struct reported_static) statics; /* as the runtime gave them, which is module by module */
    VEC(struct static_slot) slots;       /* likewise */
    VEC(struct generic_static) generics;
    struct module_list modules;
    struct interner type_keys;
    struct interner static_keys;
    struct interner slot_keys;
    struct interner names;
    struct map declared; /* the processes whose declarations the trace itself gives */
    struct buffer scratch;
};

void type_table_deinit(struct type_table *table);

MUST_USE struct error *type_table_subscribe(struct type_table *table,
                                            struct dispatcher *dispatcher);

/* NULL if the process reported none of this name. */
struct reported_static *type_table_static(const struct type_table *table, uint32_t process,
                                          const char *name);

/* It keeps a copy of the texts. */
MUST_USE struct error *type_table_add_generic(struct type_table *table,
                                              struct generic_static field);

/*
 * Appends the type's name as in C#, or "Type(0x7f1c)" if it has none. Returns the path of its
 * module, or "".
 */
const char *type_table_describe(const struct type_table *table, uint32_t process, uint64_t type_id,
                                struct buffer *name);

/* Appends "Shop.Cache.sessions", or only "sessions" if its class is not known. */
void type_table_describe_static(const struct type_table *table, uint32_t process, uint64_t slot,
                                const char *field, struct buffer *name);
