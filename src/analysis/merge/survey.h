/* What must be known of each trace before several can be merged. */
#pragma once

#include "model/source.h"

/* The marks that tell two processes with one pid apart are 0 where the trace has none. */
struct surveyed_process {
    uint32_t machine; /* as its source numbered it */
    uint32_t pid;
    uint64_t core_library; /* where the runtime keeps it, which differs from run to run */
    const char *command;
};

/* Set the first three, and leave the rest zero. */
struct survey {
    const char *name;
    uint32_t machine; /* its source's, and no other's */
    int64_t offset;   /* the user's correction to its times */

    struct source_info info;
    int64_t duration;
    VEC(struct surveyed_process) processes;
    struct arena strings;

    uint32_t clock; /* these two are for place_traces() to set */
    int64_t start;
};

void survey_deinit(struct survey *survey);

/* Reads the source to its end, in any order. The options are its own, and its catalog too. */
MUST_USE struct error *survey_read(struct survey *survey, struct source *source,
                                   const struct source_options *options);
