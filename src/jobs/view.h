/* Makes the viewer's page. See docs/viewer.md. */
#pragma once

#include "base/outfile.h"
#include "jobs/trace_input.h"

/* Writes and publishes a page of the traces, merged, and of at most two heaps. */
MUST_USE struct error *view_files(const struct words *paths, const struct trace_settings *settings,
                                  struct outfile *file, struct observer *observer);
