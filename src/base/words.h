/* A list of borrowed strings, such as the paths or the filters of a request. */
#pragma once

#include <stddef.h>

enum {
    MAX_WORDS = 2048
};

struct words {
    const char *items[MAX_WORDS];
    size_t count;
};
