/*
 * The names of the types and static fields that a runtime has reported, by process. It gives nested
 * types without their outer ones, and fields without their classes: see declarations.h.
 */
#pragma once

#include "symbols/ecma/metadata.h"
#include "symbols/modules.h"

#define UNNAMED_TYPE_PREFIX "Type(0x"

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

/* Zero-initialised, it is empty. */
struct type_table {
    VEC(struct reported_type) types;
    VEC(struct reported_static) statics; /* as the runtime gave them, which is module by module */
    struct module_list modules;
    struct interner type_keys;
    struct interner static_keys;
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

/*
 * Appends the type's name as in C#, or "Type(0x7f1c)" if it has none. Returns the path of its
 * module, or "".
 */
const char *type_table_describe(const struct type_table *table, uint32_t process, uint64_t type_id,
                                struct buffer *name);

/* Appends "Shop.Cache.sessions", or only "sessions" if its class is not known. */
void type_table_describe_static(const struct type_table *table, uint32_t process, const char *field,
                                struct buffer *name);
