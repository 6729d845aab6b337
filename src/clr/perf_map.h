/*
 * Methods as the runtime names them in a perf map, and so in a trace of collect-linux:
 *
 *     instance bool [Shop] Shop.Cache`1[System.__Canon]::TryGet(string,!0&)[OptimizedTier1]
 */
#pragma once

#include "base/buffer.h"

/*
 * Appends the method's name as names.h gives it, a NUL, and the name of its assembly. Gives false,
 * and appends nothing, if the symbol is not of a method.
 */
bool clr_append_perf_map_method(struct buffer *out, const char *symbol);
