/* What an incident says of itself: MANIFEST_FILE for programs, and SUMMARY_FILE for people. */
#pragma once

#include "analysis/findings.h"
#include "watch/incidents/incident.h"

/* What has come of an incident. Zero-initialised, it is that of one which has only begun. */
struct outcome {
    bool is_finished;
    bool lacks_capture; /* that the rule asked for; a warning says why */
    bool is_judged;     /* so that no findings means that nothing stands out */
    int64_t pause;
    int64_t earlier_heap_utc; /* 0 if there is none */
    struct findings findings;
    VEC(const char *) warnings;
    struct arena texts;
};

void outcome_deinit(struct outcome *outcome);

/* Writes both into the folder, or replaces them. */
MUST_USE struct error *manifest_write(const char *folder, const struct incident *incident,
                                      const struct outcome *outcome);

/* Whether the file is the manifest of an incident with this name. */
bool manifest_names(const char *path, const char *name);
