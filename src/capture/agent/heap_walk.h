/* The route to a heap walk that cannot lose events, and needs no buffer in the process. */
#pragma once

#include "capture/agent/session.h"
#include "capture/agent/spool.h"
#include "capture/heap_sink.h"

/* Zero-initialised, it may be deinitialised. */
struct agent_walk {
    struct agent_session session;
    struct spool spool;
};

/*
 * Loads the agent and finds room for the walk; `directory`, unless it is NULL, is one more place to
 * look. The process has not been paused yet, so if this fails another route may be tried: see
 * may_do_without_agent().
 */
MUST_USE struct error *agent_walk_prepare(struct agent_walk *walk, struct ipc_client *client,
                                          const char *directory);

/* The second half of that, for a session that is open. */
MUST_USE struct error *agent_walk_find_room(struct agent_walk *walk, const char *directory);

/* Pauses the process for the walk. Only when it runs again is the walk dispatched. */
MUST_USE struct error *agent_walk_run(struct agent_walk *walk, struct heap_sink *sink);

void agent_walk_deinit(struct agent_walk *walk);
