/* The part of a tracer that samples its target, and answers the daemon's requests for profiles. */
#pragma once

#include "watch/profiles/kinds.h"
#include "watch/tracer.h"

/* `always` has a bit for each kind of sampling that goes on without being asked for. */
MUST_USE struct error *profiler_join(struct tracer *tracer, const char *title, unsigned always);
