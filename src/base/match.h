/* Matching what a user typed against names. */
#pragma once

#include "base/error.h"

/*
 * `*` matches any run and `?` any one byte, and case does not matter. Brackets are plain, since
 * type names have them.
 */
bool glob_match(const char *pattern, const char *name);

/* The list of patterns ends with NULL. */
bool glob_match_any(const char *const *patterns, const char *name);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Cuts white space off the end, and returns what follows that at the start. */
char *trim(char *text);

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
