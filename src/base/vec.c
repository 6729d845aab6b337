#include "base/vec.h"

#include <string.h>

#include "base/large_array.h"

enum {
    FIRST_CAPACITY = 8
};

/* The pointer goes through memcpy, since only the macros know its type. */
static char *load_items(const void *items)
{
    char *array;
    memcpy(&array, items, sizeof(array));
    return array;
}

struct error *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(*capacity + *capacity / 2, FIRST_CAPACITY);
    void *array;

    grown = MAX(grown, wanted);
    TRY_ALLOC(array = large_array_grow(load_items(items), *capacity * item_size, grown, item_size));
    memcpy(items, &array, sizeof(array));
    *capacity = grown;
    return NULL;
}

struct error *vec_fill(void *items, size_t *count, size_t *capacity, const void *from, size_t added,
                       size_t item_size)
{
    if (added == 0)
        return NULL;
    if (added > SIZE_MAX - *count)
        return error_no_memory();
    if (*count + added > *capacity)
        TRY(vec_grow(items, capacity, *count + added, item_size));

    char *end = load_items(items) + *count * item_size;
    if (from)
        memcpy(end, from, added * item_size);
    else
        memset(end, 0, added * item_size);
    *count += added;
    return NULL;
}

void vec_deinit(void *vec)
{
    free(load_items(vec));
    memset(vec, 0, sizeof(VEC(char)));
}
