/* Writes traces as one. See docs/formats.md. */
#pragma once

#include "base/outfile.h"
#include "jobs/trace_files.h"

/* Writes and publishes a .nettrace file, and tells what is in it. */
MUST_USE struct error *merge_files(const struct words *paths, const struct file_settings *settings,
                                   struct outfile *file, struct observer *observer);
