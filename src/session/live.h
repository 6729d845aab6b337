/*
 * A TARGET that is being traced: the processes or the command, the back ends that trace them on one
 * event loop, and the interrupts and the duration that end it.
 *
 *     TRY(live_create(&options, &live));
 *     TRY(live_add(live, eventpipe_backend_create(&feed_options)));
 *     TRY(live_connect(live));
 *     TRY(live_start(live));
 *     while (!live_has_ended(live)) {
 *         TRY(live_wait(live, NO_DEADLINE));
 *         ... live_next(live, &event), until there is none
 *     }
 *     live_finish(live);
 */
#pragma once

#include "session/backend.h"
#include "session/caller.h"

struct live;

/* The first two are borrowed. */
struct live_options {
    const struct live_settings *settings;
    struct caller *caller;
    bool takes_several;    /* pids */
    bool keeps_off_stdout; /* a command's output, since ours carries data */
    bool hides_command_io;
    bool can_do_without_pipe; /* as the route VIA_ETW always can */
    bool any_order;           /* of a lone feed's events, which then come as they are stored */
};

/* Checks the settings. */
MUST_USE struct error *live_create(const struct live_options *options, struct live **live);

/*
 * It takes the address of a pointer that may be NULL, for CLEANUP. Without live_finish(), a command
 * is left running: our failure is no reason to end it.
 */
void live_cleanup(struct live **variable);

/*
 * Takes over the back end, which is NULL for want of memory. One that has no `prepare` may come
 * after live_connect(), and even after live_start(), which is then called again.
 */
MUST_USE struct error *live_add(struct live *live, struct backend *backend);

/*
 * Finds the processes, or launches the command and waits for its first runtime. From here on an
 * interrupt ends the tracing, not clrlens. If one comes first, the error is ERROR_CANCELLED.
 */
MUST_USE struct error *live_connect(struct live *live);

MUST_USE struct error *live_start(struct live *live);

/*
 * In place of live_start(): lets the command run untraced for the duration, until an interrupt, or
 * until a back end holds it at its exit. It is an error if its first runtime ends before that.
 */
MUST_USE struct error *live_let_run(struct live *live);

/* One turn of the loop, after which an interrupt or the end of the duration is heeded. */
MUST_USE struct error *live_wait(struct live *live, int64_t deadline);

/* Borrowed until the next call; NULL if it takes another wait to know it. */
MUST_USE struct error *live_next(struct live *live, const struct event **event);

/* The first asks the feeds to end. The second ends them now, without what is on its way. */
void live_stop(struct live *live);
void live_abandon(struct live *live);

/* After live_stop() has ended it: whether it is still wanted, and then it may be started anew. */
bool live_reopen(struct live *live);

bool live_has_ended(const struct live *live);
bool live_was_interrupted(const struct live *live);

/* Once it has ended: whether that is because a process crashed or was killed. */
bool live_has_seen_death(const struct live *live);

/* Whether more runtimes have come than the one that is traced, and were not followed. */
bool live_has_left_untraced(const struct live *live);

/* Once it has ended: whether that was because a launched command did. */
bool live_has_run_to_exit(const struct live *live);

/* The back ends' view of it: the loop, the targets and the mixer. */
const struct backend_context *live_context(const struct live *live);

/* For what else is to be served while it is waited for. */
struct loop *live_loop(struct live *live);

/* For feeds that come and go while it runs. */
struct mixer *live_mixer(struct live *live);

/* The first target. */
struct ipc_client *live_target(const struct live *live);

/* Its label, or how many there are. */
const char *live_label(const struct live *live);

/* Has the back ends warn of these lost events, and says whether others are missing too. */
bool live_explain_gaps(struct live *live, uint64_t lost_events);

/*
 * Ends a command whose tracing was stopped, or else waits for it. The code with which it failed of
 * its own accord goes to the caller. A target that has died meanwhile makes the result incomplete.
 */
void live_finish(struct live *live);

/*
 * For the command's last line; `live` may be NULL. An interrupt before the tracing began, and a
 * reader who has left, are no failures: they end it as any stop does.
 */
MUST_USE struct error *live_conclude(struct live *live, struct error *outcome);
