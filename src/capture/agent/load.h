/* Gets the agent into a process, as a state machine on the client's loop. */
#pragma once

#include "base/agent_protocol.h"
#include "capture/agent/placement.h"
#include "capture/agent/places.h"
#include "capture/ipc/exchange.h"

/* Zero-initialised, it may be deinitialised. */
struct agent_loader {
    int channel; /* to the agent, once it has loaded; take it with TAKE_FD() */

    struct ipc_client *client;
    struct agent_request request;
    struct continuation then;
    bool is_done;
    struct error *outcome;
    struct ipc_exchange exchange;
    int64_t deadline; /* for a runtime that is not ready yet */
    struct placement placement;

    struct places places;
    size_t next_place;
    int directory;     /* of the placement */
    unsigned attempts; /* in which the runtime could not load the file */
    unsigned reason_count;
    struct buffer reasons; /* why places did not serve */

    int listener; /* for an agent that is loaded at the runtime's start */
    struct watcher accepting;
};

/*
 * Tries each place in turn, for a runtime that has been greeted; nothing is left in any file
 * system. It fails with ERROR_BUSY if another clrlens has an agent in the process.
 */
void agent_begin_attach(struct agent_loader *loader, struct ipc_client *client,
                        struct agent_request request, struct continuation then);

/* The same, with a limit of its own on the wait for a runtime that has not started yet. */
void agent_begin_attach_within(struct agent_loader *loader, struct ipc_client *client,
                               struct agent_request request, int64_t timeout,
                               struct continuation then);

/*
 * The same in two steps, for a runtime that we have launched and that waits at its start. It loads
 * the agent before any managed code, once it is resumed between the two.
 */
void agent_begin_offer(struct agent_loader *loader, struct ipc_client *client,
                       struct agent_request request, struct continuation then);
void agent_begin_accept(struct agent_loader *loader, struct continuation then);

/* For any of those that has no continuation. */
MUST_USE struct error *agent_loader_await(struct agent_loader *loader);

void agent_loader_deinit(struct agent_loader *loader);

/* Whether another route is worth trying after this error, and could disturb nobody. */
static inline bool may_do_without_agent(const struct error *error)
{
    return error->kind == ERROR_FAILED || error->kind == ERROR_REFUSED;
}

/* The error for one of the agent's own results, such as AGENT_BUSY; NULL for any other. */
MUST_USE struct error *agent_explain(const struct ipc_client *client, uint32_t result);
