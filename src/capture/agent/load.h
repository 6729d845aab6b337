/* Gets the agent into a process. */
#pragma once

#include "base/agent_protocol.h"
#include "capture/ipc/client.h"

/* Fails unless the runtime is one that can load it, and may. It appends the environment. */
MUST_USE struct error *agent_check_runtime(struct ipc_client *client, struct buffer *environment);

/*
 * Tries each place in turn, and gives the channel to the agent that has loaded; nothing is left in
 * any file system. It fills in the request's token. The error has errnum EBUSY if another clrlens
 * has an agent in the process.
 */
MUST_USE struct error *agent_load(struct ipc_client *client, struct agent_request *request,
                                  int *channel);

/* The error for one of the agent's own results, such as AGENT_BUSY; NULL for any other. */
MUST_USE struct error *agent_explain(const struct ipc_client *client, uint32_t result);
