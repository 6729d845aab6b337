/* The heaviest root paths of many types, each as `heap paths` gives them for that type. */
#pragma once

#include "analysis/heap/roots.h"
#include "analysis/heap/type_totals.h"
#include "model/table.h"

/*
 * The table `paths` refers to a type by its place in `types`, and to a path, short and full, by its
 * last row in `steps`. Once that is full, or the work grows too much, later types get none.
 */
MUST_USE struct error *type_paths_write(const struct root_set *roots,
                                        const struct type_total *types, size_t count,
                                        struct table *table);
