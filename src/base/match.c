#include "base/match.h"

#include <string.h>

#include "base/unicode.h"

/* Steps over a character, and gives it in lower case. A byte of no character stands for itself. */
static inline uint32_t next_folded(const char **text)
{
    uint8_t first = (uint8_t) * *text;

    if (LIKELY(first < 0x80)) {
        ++*text;
        return first >= 'A' && first <= 'Z' ? first - 'A' + 'a' : first;
    }
    const char *start = *text;
    uint32_t character = utf8_next(text, start + strnlen(start, 4));
    return *text == start + 1 ? ~(uint32_t)first : character_lower(character);
}

bool glob_match(const char *pattern, const char *name)
{
    /* Only the latest star ever needs to take more. */
    const char *after_star = NULL;
    const char *star_end = NULL;

    /* Most patterns begin with a long name, which most names soon leave. */
    while (*pattern == *name && *pattern > '*' && (uint8_t)*pattern < 0x80)
        pattern++, name++;
    while (*name) {
        uint32_t wanted = *pattern ? next_folded(&pattern) : 0;
        if (wanted == '*') {
            after_star = pattern;
            star_end = name;
        } else if (next_folded(&name) != wanted && wanted != '?') {
            if (!after_star)
                return false;
            next_folded(&star_end);
            pattern = after_star;
            name = star_end;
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
