/* The heaviest root paths of many types, from one reading of the heap. */
#pragma once

#include "analysis/heap/roots.h"
#include "analysis/heap/type_totals.h"
#include "model/table.h"

/*
 * The table `paths` refers to a type by its place in `types`, and to a path by its last node in the
 * tree `steps`. Once that tree is full, the later types get none.
 */
MUST_USE struct error *type_paths_write(const struct root_set *roots,
                                        const struct type_total *types, size_t count,
                                        struct table *table);
