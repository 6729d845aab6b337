#include "base/large_array.h"

#include "base/memory_budget.h"

/* Windows refuses memory that it does not have, where Linux would kill something for it. */
const struct memory_budget *memory_budget;

void *large_array(size_t count, size_t item_size)
{
    return calloc(MAX(count, 1), item_size);
}

void *large_array_grow(void *array, size_t kept_size, size_t count, size_t item_size)
{
    size_t size;

    (void)kept_size;
    return __builtin_mul_overflow(count, item_size, &size) ? NULL : realloc(array, MAX(size, 1));
}
