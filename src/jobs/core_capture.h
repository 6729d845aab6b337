/* A core of a live process, on Linux. */
#pragma once

#include "base/outfile.h"
#include "jobs/heap_capture.h"

/* Writes and publishes the file. A launched command first runs for the duration, and is ended. */
MUST_USE struct error *core_capture(const struct heap_capture_settings *settings, struct live *live,
                                    struct outfile *file, int64_t *pause);
