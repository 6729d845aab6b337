/*
 * A TARGET that is being traced: the process or the command, the feeds of its runtimes, and the
 * signals and the duration that end them. Other kinds of feed may be added to the mixer.
 *
 *     TRY(live_init(&live, &settings->live, caller));
 *     TRY(live_connect(&live));
 *     TRY(live_start(&live));
 *     while (!live_has_ended(&live)) {
 *         TRY(live_wait(&live));
 *         while ((event = mixer_next(&live.mixer)))
 *             ...
 *     }
 *     live_finish(&live);
 */
#pragma once

#include "capture/record/mixer.h"
#include "capture/record/runtime_feed.h"
#include "session/caller.h"
#include "session/live_settings.h"

/* Zero-initialised, it may be deinitialised. It must not be moved. */
struct live {
    struct plan plan;                         /* these two may be added to before live_connect(), */
    struct launch_request request;            /* whose `command` is NULL if nothing is launched */
    struct runtime_feed_options feed_options; /* set `source` before live_start() */
    struct target target;                     /* the first runtime */
    struct mixer mixer;
    bool takes_several;                /* set it before live_connect() to allow more than one -p */
    VEC(struct ipc_client) companions; /* those after the first */

    const struct live_settings *settings;
    struct caller *caller;
    struct launch launch;
    int64_t stop_at;
    int64_t check_at;       /* when the command and the port are next looked at */
    int64_t interrupted_at; /* 0 if it was not */
    size_t untraced_count;  /* of runtimes that were only resumed */
    bool has_finished;
    char several_label[32];
};

/* Checks the settings, and makes the plan from them. */
MUST_USE struct error *live_init(struct live *live, const struct live_settings *settings,
                                 struct caller *caller);

/* Without live_finish(), a command is left running: our failure is no reason to end it. */
void live_deinit(struct live *live);

/*
 * Finds the process, or launches the command and waits for its first runtime. From here on a signal
 * ends the tracing, not clrlens. If one comes first, the error is of kind ERROR_CANCELLED.
 */
MUST_USE struct error *live_connect(struct live *live);

MUST_USE struct error *live_start(struct live *live);

/*
 * In place of live_start(): lets the command run untraced for the duration, or until an interrupt.
 * It is an error if its first runtime ends before that.
 */
MUST_USE struct error *live_let_run(struct live *live);

/* The process's label, or how many there are. */
const char *live_label(const struct live *live);

/* Waits a tenth of a second at most, for events or for anything else that needs an answer. */
MUST_USE struct error *live_wait(struct live *live);

/* The same, but not past the deadline. It takes in what has arrived even then. */
MUST_USE struct error *live_wait_until(struct live *live, int64_t deadline);

/* All of live_wait() but the waiting and the receiving, for a caller who does those. */
MUST_USE struct error *live_attend(struct live *live);

bool live_has_ended(const struct live *live);

/*
 * Ends a command whose tracing was stopped, or else waits for it. The code with which it failed of
 * its own accord goes to the caller.
 */
void live_finish(struct live *live);

/*
 * For the command's last line. An interrupt before the tracing began, and a reader who has left,
 * are no failures: they end it as any stop does.
 */
MUST_USE struct error *live_conclude(struct live *live, struct error *outcome);
