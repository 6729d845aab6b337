/* What to ask of one version of the runtime, to get the events of a plan. */
#pragma once

#include "capture/ipc/client.h"
#include "capture/record/plan.h"

enum rundown_risk {
    RISK_UNSEEN,
    RISK_GUARDED,
    RISK_UNLOADING, /* the process unloads assemblies, and has no guard */
};

/* Zero-initialised, it may be deinitialised. */
struct session_plan {
    struct eventpipe_request request;
    struct eventpipe_request stackless_request; /* without providers if there is none to make */
    bool needs_verbose_peer; /* a second session, without which no method's load is reported */
    struct eventpipe_provider late_counters; /* for that session, if it has a name */
    uint64_t opening_rundown;                /* the keywords of a rundown at the start, or 0 */
    struct provider_list providers;
    struct provider_list stackless_providers;
    VEC(uint32_t) unwanted_ids;
};

MUST_USE struct error *session_plan_init(struct session_plan *session, const struct plan *plan,
                                         unsigned runtime_major, enum rundown_risk risk);

/* Fits the buffer to the process's memory, and fails if the session is known to crash it. */
MUST_USE struct error *session_plan_check(struct session_plan *session, struct ipc_client *client);

void session_plan_deinit(struct session_plan *session);
