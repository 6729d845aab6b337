/* Which processes the daemon is to watch. */
#pragma once

#include "base/words.h"
#include "session/target.h"

/* A process must fit one entry of every list that is not empty. Zero-initialised, all fit. */
struct selection {
    struct pid_list pids;
    struct words names;   /* globs */
    struct words users;   /* names or numbers */
    struct words cgroups; /* globs; one also fits all that lies beneath what it matches */
};

/* Finds the mistakes in it. */
MUST_USE struct error *selection_check(const struct selection *selection);

/* For a process whose pid fits. */
bool selection_has_process(const struct selection *selection, const struct process *process);
bool selection_has_name(const struct selection *selection, const char *name);
