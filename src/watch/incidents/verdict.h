/* The finding on a process's death, which the daemon knows more about than any trace does. */
#pragma once

#include "analysis/findings.h"
#include "capture/process/exit_watch.h"

struct death {
    struct process_end end;
    const char *how; /* follows "the process" */
    double resident_bytes;
    const char *heap; /* the file of its last heap, or NULL */
    int64_t heap_age; /* at its death */
};

/* Adds it to the findings of the process's captures, and drops the guesses that it replaces. */
MUST_USE struct error *judge_death(const struct death *death, struct findings *findings);
