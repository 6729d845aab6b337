/* Records a live TARGET into a file: what `record` does, for any command that needs a trace. */
#pragma once

#include "jobs/stop_condition.h"
#include "session/backends/agent.h"
#include "session/backends/lttng.h"
#include "session/backends/perf.h"
#include "session/live.h"

struct recorder_settings {
    struct live_settings live;
    struct stop_settings stop;
    struct kernel_settings kernel;
    struct lttng_settings lttng;
    struct sampling_settings sampling;
    struct words events;    /* globs for those of the runtime */
    struct words manifests; /* paths, for ETW */
    enum rundown_choice rundown;
    const char *output; /* NULL names the file after the program and the time */
    uint64_t ring_size;
    bool needs_stdout;   /* for something else, so a command's output must keep off it */
    bool allows_silence; /* a provider without events is no cause for a warning */

    /* If set, it is called a few times a second while recording. Events wait meanwhile. */
    struct error *(*meanwhile)(void *context, struct live *live);
    void *context;
};

/* What has become of a recording. Zero-initialised, it may be deinitialised. */
struct recording_outcome {
    const char *path;     /* NULL if nothing was saved */
    bool has_ended_early; /* and the user has been told why */
    const char *output;   /* as in the settings */
    char *earlier; /* the file that `output` names, if the recording lies beside it for now */
    struct buffer own_name;
};

void recording_outcome_deinit(struct recording_outcome *outcome);

/*
 * Records to the end, tells what was saved, and lets the caller know if it is incomplete. An
 * earlier file stays as it is, until recording_settle().
 */
MUST_USE struct error *record_target(const struct recorder_settings *settings,
                                     struct caller *caller, struct recording_outcome *outcome);

/*
 * Passes on the result of all the work that the recording was for. With a success it replaces the
 * earlier file, and after a failure, that of a launched command too, the user is told where it is.
 */
MUST_USE struct error *recording_settle(struct recording_outcome *outcome, struct error *result,
                                        const struct caller *caller);
