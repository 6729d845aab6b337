/* Finds and keeps the symbols of native libraries, each build once, and those of the kernel. */
#pragma once

#include "base/intern.h"
#include "symbols/native/server.h"
#include "symbols/native/symbol_table.h"

/* Zero-initialised, it is empty. */
struct libraries {
    struct interner builds;
    VEC(struct symbol_table) tables; /* by build */
    struct symbol_server server;
    bool is_for_aot_data; /* as each table is to be */
};

void libraries_deinit(struct libraries *libraries);

/* Gives the index in `tables` of the mapping's symbols, which are none if no file is its build. */
MUST_USE struct error *libraries_load(struct libraries *libraries, const struct locator *locator,
                                      uint32_t process, const struct native_mapping *mapping,
                                      uint32_t *table);

/* Whether the trace tells the build of a ReadyToRun image, as those of collect-linux do. */
bool is_precompiled_assembly(const struct native_mapping *mapping);
