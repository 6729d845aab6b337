/* Named sets of providers: those of dotnet-trace, past and present, and ours. */
#pragma once

#include "capture/eventpipe/request.h"

#define DEFAULT_PROFILES "dotnet-common,dotnet-sampled-thread-time"

struct record_profile {
    const char *name;
    struct eventpipe_provider main;
    struct eventpipe_provider helper; /* if it has a name; that it stays silent means nothing */
    bool needs_no_names;              /* of methods, so its rundown has only the GC's settings */
    bool samples_allocations;         /* in the best way that the runtime has */
    bool keeps_counters;              /* likewise */
    bool follows_requests;
    bool follows_calls; /* by rules of DiagnosticSource, whose events are to be masked */
    const struct eventpipe_provider *additions; /* helpers that add to what else is asked for */
};

/* Case does not matter. An unknown name is a usage error that offers the nearest. */
MUST_USE struct error *profile_find(const char *name, const struct record_profile **profile);

/* Gives the names one by one, and then NULL. */
const char *profile_name_at(size_t index);
