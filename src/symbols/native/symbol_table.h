/* The functions of one library, or of the kernel, by address. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "clr/native_events.h"

/* How the symbols of a Native AOT program's data begin. */
#define AOT_TYPE_SYMBOL "_ZTV"
#define AOT_STATICS_SYMBOL "__GCSTATICS" /* it points to the object with a class's statics */
#define AOT_STATICS_TYPE_SYMBOL "__GCStaticEEType" /* that object's type */

/* A longer name is cut. */
enum {
    LONGEST_SYMBOL = 4096
};

/* Zero-initialised, it is empty. */
struct symbol_table {
    VEC(struct native_symbol) symbols; /* with their names still mangled */
    struct arena names;
    bool is_for_aot_data; /* set before adding: such a program's types and statics, not functions */
    uint64_t managed_start; /* of the methods of a Native AOT program */
    uint64_t managed_size;
    struct map native_calls; /* where those methods are seen while they call native code */
};

void symbol_table_deinit(struct symbol_table *table);

/* For whoever has added symbols. */
void symbol_table_sort(struct symbol_table *table);

/* The function that holds the address, or NULL. Of its aliases, the one that people know. */
const struct native_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
