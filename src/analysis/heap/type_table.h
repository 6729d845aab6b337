/* The names and modules of the types that a runtime has reported, by process and id. */
#pragma once

#include "base/intern.h"
#include "model/dispatch.h"

#define UNNAMED_TYPE_PREFIX "Type(0x"

/* Zero-initialised, it is empty. */
struct type_table {
    struct interner keys; /* of types and modules alike, whose ids are addresses */
    VEC(struct named_id) entries;
    struct arena names;
    struct buffer scratch;
};

void type_table_deinit(struct type_table *table);

MUST_USE struct error *type_table_subscribe(struct type_table *table,
                                            struct dispatcher *dispatcher);

/*
 * Appends the type's name as in C#, or "Type(0x7f1c)" if it has none. Returns the path of its
 * module, or "".
 */
const char *type_table_describe(const struct type_table *table, uint32_t process, uint64_t type_id,
                                struct buffer *name);
