/* What is wrong with a process, what is not, and what is not known. See docs/diagnose.md. */
#pragma once

#include "analysis/checks.h"
#include "jobs/trace_input.h"

/* Zero-initialised, it is empty. */
struct diagnosis {
    struct findings findings;
    struct checks checks;
};

void diagnosis_deinit(struct diagnosis *diagnosis);

/* From captures of one process, the oldest first; or from one folder of a diagnosis or incident. */
MUST_USE struct error *diagnose_files(const struct words *paths,
                                      const struct trace_settings *settings,
                                      struct observer *observer, struct diagnosis *diagnosis);

/* The table `findings`. People get prose, which goes on to the checks. */
MUST_USE struct error *diagnosis_write(const struct diagnosis *diagnosis, struct table *table);
