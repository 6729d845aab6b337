/*
 * The events of the agent's sampling job, as a feed.
 *
 * Add it to the mixer last, which then stops it first: a runtime that is sending a rundown lets no
 * session of the agent's start or stop.
 */
#pragma once

#include "base/agent_protocol.h"
#include "capture/ipc/client.h"
#include "capture/record/feed.h"

/*
 * Takes over the channel to an agent that has been loaded with this request, even if it fails, and
 * returns when the job is sampling. `directory` is one more place to keep a heap walk for a while,
 * and `dac` the user's choice for reading a snapshot; either may be NULL.
 */
MUST_USE struct error *agent_feed_create(struct ipc_client *client, int channel,
                                         const struct agent_request *request, const char *directory,
                                         const char *dac, struct catalog *catalog,
                                         struct feed **feed);
