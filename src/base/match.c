#include "base/match.h"

#include <string.h>

bool glob_match(const char *pattern, const char *name)
{
    /* Only the latest star ever needs to take more. */
    const char *after_star = NULL;
    const char *star_end = NULL;

    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = name;
        } else if (*pattern == '?' || same_letter(*pattern, *name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++star_end;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool glob_match_any(const char *const *patterns, const char *name)
{
    while (*patterns && !glob_match(*patterns, name))
        patterns++;
    return *patterns;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}
