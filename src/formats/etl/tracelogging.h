/* TraceLogging, where each event carries its own name and layout, and its provider's name. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "model/schema.h"

/* Sets the name and, if the schema is understood, the layout. */
MUST_USE struct error *tracelogging_describe(struct cursor schema, struct arena *arena,
                                             struct event_type *type);

/* The provider's name within its traits, or "". */
const char *tracelogging_provider(struct cursor traits);
