/* The valid names that come nearest to a mistyped one. */
#pragma once

#include "base/error.h"

enum {
    MAX_SUGGESTIONS = 3
};

/* The names nearest to `typed`, best first. Set `typed` and offer every valid name. */
struct suggestions {
    const char *typed;
    size_t count;
    struct suggestion {
        const char *name; /* borrowed */
        size_t distance;
    } best[MAX_SUGGESTIONS];
};

void suggestions_offer(struct suggestions *suggestions, const char *name);

/* Gives the error the hint "Did you mean ...?", if any name came close. */
MUST_USE struct error *error_suggest(struct error *error, const struct suggestions *suggestions);
