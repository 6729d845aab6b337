/* What an application's deps.json says of its assemblies: which are projects, and which packages.
 */
#pragma once

#include "model/owner.h"

/* Adds them by their files' names, such as "Serilog.dll". */
MUST_USE struct error *deps_parse(struct owner_table *files, const char *json, size_t size);
