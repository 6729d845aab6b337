/* Speedscope's form with time order. For the merged one, see export.h. */
#pragma once

#include "output/export/export.h"
#include "output/export/thread_log.h"

/* A profile for each thread, the heaviest first. The log's nodes are in the subject's tree. */
MUST_USE struct error *speedscope_write_threads(const struct export_subject *subject,
                                                struct thread_log *log, struct outfile *file);
