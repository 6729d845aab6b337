/* Globs, and the ends of a text. */
#pragma once

#include <ctype.h>

#include "base/common.h"

static inline bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/*
 * `*` matches any run and `?` any one character, and case does not matter. Brackets are plain,
 * since type names have them.
 */
bool glob_match(const char *pattern, const char *name);

/* The list of patterns ends with NULL. */
bool glob_match_any(const char *const *patterns, const char *name);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Cuts white space off the end, and returns what follows that at the start. */
char *trim(char *text);
