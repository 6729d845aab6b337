/* From the names of events to what a session asks of the runtime's provider. */
#pragma once

#include "base/vec.h"
#include "clr/providers.h"

/* The least that makes the runtime send some events. Zero-initialised, it selects none. */
struct clr_selection {
    uint64_t keywords;
    enum clr_level level;
    VEC(uint32_t) ids; /* each once; the keywords bring other events too */
};

void clr_selection_deinit(struct clr_selection *selection);

/*
 * Adds the runtime's events whose names match the glob. If none does, that is a usage error. The
 * costly GCSampledObjectAllocation events match only a glob that spells out "SampledObject".
 */
MUST_USE struct error *clr_select_events(struct clr_selection *selection, const char *pattern);

bool clr_is_selected(const struct clr_selection *selection, uint32_t id);
