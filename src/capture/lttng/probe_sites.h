/* Finds the functions through which a library of tracepoints logs, though it has no symbols. */
#pragma once

#include "base/vec.h"

typedef VEC(uint64_t) offset_list;

/* Gives the offset in the file of each function, once, for tracepoints separated by commas. */
MUST_USE struct error *find_probe_sites(int library, const char *tracepoints, offset_list *offsets);
