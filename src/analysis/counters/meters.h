/*
 * Meters: one EventSource aggregates them all, in the process. It has a single session, which
 * tools share from .NET 8 on, and each of them gets what any has asked for.
 */
#pragma once

#include "analysis/counters/counters.h"
#include "clr/providers.h"
#include "model/dispatch.h"

/* Set the first four. */
struct meters {
    struct counters *counters;
    const char *session_id;
    const char *client_id;
    int64_t interval;       /* as asked for; then as measured */
    int64_t collected_at;   /* the start of the latest collection; 0 before the first */
    bool has_answered;      /* the process has taken up the request */
    bool has_listed;        /* it has told of the instruments that it had then */
    bool is_limit_expected; /* so that reaching it is worth no warning */
};

MUST_USE struct error *meters_subscribe(struct meters *meters, struct dispatcher *dispatcher);
