/* Arrays with an item for each of many millions of things. */
#pragma once

#include "base/common.h"

/*
 * Zeroed memory for free(), but not for realloc(); NULL if there is none. A large array is asked to
 * lie in huge pages, since faulting in small ones costs as much as the work on it.
 */
void *large_array(size_t count, size_t item_size);
