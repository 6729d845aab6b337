/* From the names that users type to what a session asks of the runtime's provider. */
#pragma once

#include "base/vec.h"
#include "clr/providers.h"

/*
 * Both take what dotnet-trace takes, in any case: keywords joined as in "gc+loader", and a level
 * by name or number. A mistake is a usage error that offers the nearest names.
 */
MUST_USE struct error *clr_parse_keywords(const char *text, uint64_t *keywords);
MUST_USE struct error *clr_parse_level(const char *text, enum clr_level *level);

/* Each gives the usual names one by one, and then NULL. */
const char *clr_keyword_name_at(size_t index);
const char *clr_level_name_at(size_t index);

/* The name of a single keyword, or NULL. */
const char *clr_keyword_name(uint64_t keyword);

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
