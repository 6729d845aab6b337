/* Diagnoses a live TARGET: watches it cheaply, follows up what looks wrong, and saves it all. */
#pragma once

#include "jobs/diagnose/folder.h"
#include "session/caller.h"
#include "session/target.h"

struct examination_settings {
    struct target_settings target;
    struct trace_settings reading; /* without filters */
    const char *output;            /* the folder; NULL names it after the time */
    int64_t duration;              /* within which it is to end */
    int64_t longest_pause;         /* of the process, at a time */
};

/*
 * Fills an empty diagnosis and folder. What fails, or is left out for want of time or after an
 * interrupt, is a gap in the checks. It is an error only if the process cannot be reached at all.
 */
MUST_USE struct error *diagnose_target(const struct examination_settings *settings,
                                       struct caller *caller, struct diagnosis *diagnosis,
                                       struct saved_folder *folder);
