/*
 * A session of LTTng's for one process. It is removed however clrlens ends, and so are its files,
 * and the session daemon if none ran before.
 */
#pragma once

#include "base/arena.h"
#include "capture/cleanup.h"
#include "capture/lttng/tool.h"
#include "capture/process/process.h"

/* Zero-initialised, it may be deinitialised. */
struct lttng_session {
    struct arena arena;
    const char *name;
    const char *scratch; /* a private directory */
    const char *output;  /* in it; each rotation adds a trace to the directory "archives" there */
    const char *home;    /* the LTTNG_HOME by which a process finds the daemon */
    struct loop *loop;
    struct cleanup_task task;
    struct tool_run pending;
};

/*
 * Creates the session, with the daemon of that home. Without one it takes the user's own daemon, or
 * else a home of its own. Root has only one daemon, whatever the home.
 */
MUST_USE struct error *lttng_session_init(struct lttng_session *session, struct loop *loop,
                                          struct cleanup *cleanup, const char *home);
void lttng_session_deinit(struct lttng_session *session);

/* Waits until the daemon knows the process, and gives the names of its tracepoints, a line each. */
MUST_USE struct error *lttng_session_await(struct lttng_session *session,
                                           const struct process *process, struct buffer *names);

/* Sets up the channel, with buffers of about that size in all, for this process alone. */
MUST_USE struct error *lttng_session_confine(struct lttng_session *session, pid_t pid,
                                             uint64_t buffer_bytes);

/* `names` are separated by commas. `filter` is an expression of LTTng's, or NULL. */
MUST_USE struct error *lttng_session_enable(struct lttng_session *session, const char *names,
                                            const char *filter);

MUST_USE struct error *lttng_session_start(struct lttng_session *session);

/* These only begin, as `pending`. After either of the last two, all that came before is in files.
 */
MUST_USE struct error *lttng_session_stop(struct lttng_session *session);
MUST_USE struct error *lttng_session_rotate(struct lttng_session *session);
MUST_USE struct error *lttng_session_destroy(struct lttng_session *session);
