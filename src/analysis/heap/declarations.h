/* Completes the runtime's names of nested types and static fields from the assemblies. */
#pragma once

#include "analysis/heap/type_table.h"
#include "clr/native_events.h"
#include "symbols/locator.h"

/*
 * Sets `outer` and `owner` in the process's types and statics where they are certain, unless the
 * trace has done so. Nested types whose assembly cannot be read, and which would share a name, are
 * kept apart by an outer type such as "Type(App.dll:0x2000012)".
 */
MUST_USE struct error *find_declarations(struct type_table *table, struct locator *locator,
                                         uint32_t process);

/* Finds those of each process that had a heap walk, and writes them as events. */
MUST_USE struct error *write_declarations(struct type_table *table, struct locator *locator,
                                          struct native_emitter *emitter);
