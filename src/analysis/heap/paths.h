/* Why are these objects alive? A row for each shape of path that leads to some of them. */
#pragma once

#include "analysis/heap/owner_path.h"
#include "model/table.h"

/* `is_wanted` is by object. The rows come by their bytes, most first. */
MUST_USE struct error *heap_paths_tabulate(const struct root_set *roots, const bool *is_wanted,
                                           enum path_style style, struct table *table);
