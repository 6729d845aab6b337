/* The memory of a process that is not in its live objects, and so in no path. */
#pragma once

#include "analysis/findings.h"
#include "analysis/heap/roots.h"

/* Adds one finding if most of the resident memory is outside the live heap. */
MUST_USE struct error *resident_add_finding(const struct heap_graph *graph,
                                            struct findings *findings);

/* Adds a note if one field of the user's holds most of the objects that own native memory. */
MUST_USE struct error *resident_add_holder(const struct root_set *roots, struct findings *findings);
