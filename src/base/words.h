/* A list of borrowed strings, such as the paths or the filters of a request. */
#pragma once

#include <stddef.h>

#include "base/limits.h"

struct words {
    const char *items[MAX_WORDS];
    size_t count;
};
