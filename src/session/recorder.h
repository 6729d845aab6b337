/* Records a live TARGET into a file: what `record` does, for any command that needs a trace. */
#pragma once

#include "capture/record/recording.h"
#include "capture/record/type_filter.h"
#include "session/annotator.h"
#include "session/kernel_tracing.h"
#include "session/live.h"
#include "session/lttng_tracing.h"
#include "session/stop_condition.h"

struct recorder_settings {
    struct live_settings live;
    struct stop_settings stop;
    struct kernel_settings kernel;
    struct lttng_settings lttng;
    const char *output; /* NULL names the file after the program and the time */
    uint64_t ring_size;
};

/* Zero-initialised, it may be deinitialised. It must not be moved. */
struct recorder {
    struct live live;
    struct catalog catalog;
    const char *path;
    bool has_other_feeds; /* set it before recorder_start() to add any to the mixer after it */

    const struct recorder_settings *settings;
    struct recording recording;
    struct type_filter type_filter;
    struct kernel_tracing kernel;
    struct lttng_tracing lttng;
    struct annotator *annotator; /* only with other feeds, whose stacks hold native code */
    struct filter *stop_condition;
    bool has_met_condition;
    bool has_ended_early; /* and the user has been told why */
};

/* After it, `live.plan` and `live.request` may be added to. */
MUST_USE struct error *recorder_init(struct recorder *recorder,
                                     const struct recorder_settings *settings,
                                     struct caller *caller);
void recorder_deinit(struct recorder *recorder);

/* These connect, start the first runtime's sessions, and tell the user so. */
MUST_USE struct error *recorder_connect(struct recorder *recorder);
MUST_USE struct error *recorder_begin(struct recorder *recorder);
void recorder_announce(struct recorder *recorder);

static inline MUST_USE struct error *recorder_start(struct recorder *recorder)
{
    TRY(recorder_connect(recorder));
    TRY(recorder_begin(recorder));
    recorder_announce(recorder);
    return NULL;
}

/* Records to the end, tells what was saved, and lets the caller know if it is incomplete. */
MUST_USE struct error *recorder_run(struct recorder *recorder);
