/* Whose a frame, a type or a module is. The rule is in symbols/owners/ownership.h. */
#pragma once

#include "base/intern.h"

/* Files hold these numbers. */
enum owner {
    OWNER_UNKNOWN,
    OWNER_RUNTIME, /* .NET and its shared frameworks, such as ASP.NET Core */
    OWNER_PACKAGE, /* any other code that the user did not write */
    OWNER_USER,
    OWNER_COUNT
};

/* "runtime", "package", "user" or "unknown". */
const char *owner_name(enum owner owner);

/* Owners by name. Zero-initialised, it is empty. */
struct owner_table {
    struct interner names;
    VEC(enum owner) owners;
};

void owner_table_deinit(struct owner_table *table);

/* The first owner given for a name stays. OWNER_UNKNOWN is none. */
MUST_USE struct error *owner_table_add(struct owner_table *table, const char *name,
                                       enum owner owner);
enum owner owner_table_find(const struct owner_table *table, const char *name);
