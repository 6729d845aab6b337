/* The names that users type for the keywords and levels of the runtime's provider. */
#pragma once

#include "base/error.h"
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
