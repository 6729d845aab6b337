/* Says what a trace or a heap dump holds, and whether it is complete. */
#pragma once

#include "jobs/trace_files.h"
#include "model/table.h"

/* Gives the table one row. Several traces are described as one. */
MUST_USE struct error *describe_files(const struct words *paths,
                                      const struct file_settings *settings, struct table *table,
                                      struct observer *observer);
