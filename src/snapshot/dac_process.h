/* The helper process of dac/: starting it with no more rights than it should have, and its end. */
#pragma once

#include "snapshot/dac_file.h"

/* Zero-initialised, there is none. */
struct dac_process {
    pid_t pid;
    int socket;
    int complaints; /* a file that has its standard error */
};

/* For a live target it gets that one's user and namespaces. It never outlives this thread. */
MUST_USE struct error *dac_process_start(struct dac_process *process, const struct dac_file *file,
                                         const struct memory *memory);

/* Once its socket has closed: says why. */
MUST_USE NEVER_NULL struct error *dac_process_explain_end(struct dac_process *process);

void dac_process_deinit(struct dac_process *process);
