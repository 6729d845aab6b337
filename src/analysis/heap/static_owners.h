/* Which class declares each static field that the runtime has reported by its bare name. */
#pragma once

#include "analysis/heap/type_table.h"

/* A field of an assembly's, with a name that the runtime has reported. */
struct declared_static {
    const char *owner;
    const char *type;  /* as in C#; "" if unknown */
    uint32_t assembly; /* counting from 1 */
    uint32_t row;
    uint32_t earlier; /* of the same name, counting from 1; or 0 */
};

/* Zero-initialised, it is empty. */
struct static_candidates {
    VEC(struct declared_static) all;
    VEC(uint32_t) latest; /* by the name's index in the table's `statics`, counting from 1 */
    bool has_unread_assembly;
};

void static_candidates_deinit(struct static_candidates *candidates);

MUST_USE struct error *static_candidates_add(struct static_candidates *candidates, size_t name,
                                             struct declared_static field);

/* Sets `owner` in the table's statics and slots where it is certain. */
MUST_USE struct error *settle_static_owners(struct type_table *table, uint32_t process,
                                            const struct static_candidates *candidates);
