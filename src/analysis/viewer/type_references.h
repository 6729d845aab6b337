/* Which types and roots refer to which types: all references, not only those on shortest paths. */
#pragma once

#include "analysis/heap/roots.h"
#include "analysis/heap/type_totals.h"
#include "base/observer.h"
#include "model/table.h"

/* The table `references` has a row for each pair, and refers to a type by its place in `types`. */
MUST_USE struct error *type_references_write(const struct root_set *roots,
                                             const struct type_total *types, size_t count,
                                             struct observer *observer, struct table *table);
