/* A borrowed stretch of text, which need not end with a NUL. */
#pragma once

#include "base/buffer.h"

struct substring {
    const char *at, *end;
};

static inline struct substring substring_of(const char *text)
{
    return (struct substring){text, text + strlen(text)};
}

static inline size_t substring_size(struct substring substring)
{
    return (size_t)(substring.end - substring.at);
}

static inline bool substring_starts(struct substring substring, const char *prefix)
{
    return substring_size(substring) >= strlen(prefix) &&
           memcmp(substring.at, prefix, strlen(prefix)) == 0;
}

static inline bool substring_ends(struct substring substring, const char *suffix)
{
    return substring_size(substring) >= strlen(suffix) &&
           memcmp(substring.end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static inline bool substring_is(struct substring substring, const char *text)
{
    return substring_size(substring) == strlen(text) && substring_starts(substring, text);
}

/* Steps over the prefix, if it is there. */
static inline bool substring_take(struct substring *substring, const char *prefix)
{
    bool is_there = substring_starts(*substring, prefix);

    substring->at += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* Where the text first occurs, or else the end. */
static inline const char *substring_find(struct substring substring, const char *text)
{
    return memmem(substring.at, substring_size(substring), text, strlen(text)) ?: substring.end;
}

static inline void buffer_substring(struct buffer *buffer, struct substring substring)
{
    buffer_append(buffer, substring.at, substring_size(substring));
}
