/* Arrays with an item for each of many millions of things. They keep to the memory budget. */
#pragma once

#include "base/common.h"

/*
 * Zeroed memory for free(); NULL if there is none. A large array is asked to lie in huge pages,
 * since faulting in small ones costs as much as the work on it.
 */
void *large_array(size_t count, size_t item_size);

/*
 * As reallocarray(), for an array that is filled in order. Its first `kept_size` bytes are kept. It
 * may come to lie in huge pages too, or in a file, of which the kernel keeps in memory what there
 * is room for.
 */
void *large_array_grow(void *array, size_t kept_size, size_t count, size_t item_size);
