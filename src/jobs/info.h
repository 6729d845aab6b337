/* Says what a trace, a heap dump or a core holds, and whether it is complete. */
#pragma once

#include "jobs/trace_files.h"
#include "model/table.h"
#include "symbols/settings.h"

/* Gives the table one row. Several traces are described as one. */
MUST_USE struct error *describe_files(const struct words *paths,
                                      const struct file_settings *settings,
                                      const struct symbol_settings *symbols, struct table *table,
                                      struct observer *observer);
