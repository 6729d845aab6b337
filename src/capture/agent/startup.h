/* Gets the agent into a runtime that we have launched, before that runs any managed code. */
#pragma once

#include "base/agent_protocol.h"
#include "capture/agent/placement.h"
#include "capture/ipc/client.h"

/* Zero-initialised, it may be deinitialised. */
struct agent_startup {
    bool is_listening;
    int listener;
    struct placement placement;
};

/* For a runtime that waits at its start. */
MUST_USE struct error *agent_startup_offer(struct agent_startup *startup,
                                           struct ipc_client *client);

/* Once it has been resumed: waits for the agent, and gives the channel to it. */
MUST_USE struct error *agent_startup_accept(struct agent_startup *startup,
                                            struct ipc_client *client,
                                            const struct agent_request *request, int *channel);

void agent_startup_deinit(struct agent_startup *startup);
