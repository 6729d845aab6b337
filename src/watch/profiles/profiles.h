/* The daemon's side of continuous profiles: /debug/pprof/PID/KIND, and /targets to find them by. */
#pragma once

#include "base/words.h"
#include "watch/feature.h"

struct profile_settings {
    struct words always;     /* lists of the kinds that are sampled from a process's start */
    bool refuses_on_request; /* to sample any other */
};

/* It borrows nothing. An unknown kind is a usage error. */
MUST_USE struct error *profiles_create(const struct profile_settings *settings,
                                       struct feature **feature);
