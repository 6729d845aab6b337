/* Records a live TARGET into a file: what `record` does, for any command that needs a trace. */
#pragma once

#include "jobs/stop_condition.h"
#include "session/backends/agent.h"
#include "session/backends/lttng.h"
#include "session/backends/perf.h"
#include "session/caller.h"

struct recorder_settings {
    struct live_settings live;
    struct stop_settings stop;
    struct kernel_settings kernel;
    struct lttng_settings lttng;
    struct sampling_settings sampling;
    struct words events; /* globs for those of the runtime */
    enum rundown_choice rundown;
    const char *output; /* NULL names the file after the program and the time */
    uint64_t ring_size;
    bool needs_stdout; /* for something else, so a command's output must keep off it */
};

/* What has become of a recording. Zero-initialised, it may be deinitialised. */
struct recording_outcome {
    char *path;           /* NULL if nothing was saved */
    bool has_ended_early; /* and the user has been told why */
};

static inline void recording_outcome_deinit(struct recording_outcome *outcome)
{
    free(outcome->path);
}

/* Records to the end, tells what was saved, and lets the caller know if it is incomplete. */
MUST_USE struct error *record_target(const struct recorder_settings *settings,
                                     struct caller *caller, struct recording_outcome *outcome);
