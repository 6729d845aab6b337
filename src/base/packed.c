#include "base/packed.h"

#include "base/large_array.h"

enum {
    FIRST_CAPACITY = 64
};

void packed_deinit(struct packed *array)
{
    free(array->bytes);
    *array = (struct packed){0};
}

struct error *packed_reserve(struct packed *array, size_t wanted, uint64_t largest)
{
    struct packed old = *array;
    struct packed new = old;

    if (wanted > old.capacity)
        new.capacity = MAX(MAX(wanted, FIRST_CAPACITY), old.capacity + old.capacity / 2);
    while (new.width == 0 || new.largest < largest) {
        new.width++;
        new.largest = new.largest << 8 | UINT8_MAX;
    }
    TRY_ALLOC(new.bytes = large_array_grow(old.bytes, old.capacity * old.width,
                                           new.capacity + sizeof(uint64_t), new.width));
    old.bytes = new.bytes;
    /* Backwards, so that no item is overwritten before it has moved. */
    for (size_t i = new.width > old.width ? old.count : 0; i-- > 0;)
        packed_set(&new, i, packed_get(&old, i));
    *array = new;
    return NULL;
}
