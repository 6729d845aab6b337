/*
 * The agent's own allocator, which the rest of the process never sees. Every allocation is a
 * mapping. So there is a hard limit, what is freed goes back to the kernel, and the process's heap
 * is left as it was. It suits few, large allocations: arenas, buffers and tables.
 */

#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/large_array.h"
#include "base/units.h"

#define MEMORY_LIMIT (24 * MB)

struct mapping {
    size_t size;
    max_align_t data[];
};

static atomic_size_t mapped_bytes;

/* Moves `old`, which may be NULL, to a mapping with room for `wanted` bytes. New ones are zero. */
static void *remap(struct mapping *old, size_t wanted)
{
    size_t old_size = old ? old->size : 0;
    size_t page = getauxval(AT_PAGESZ);
    struct mapping *mapping = MAP_FAILED;

    if (wanted > MEMORY_LIMIT)
        return NULL;
    size_t size = (sizeof(*mapping) + wanted + page - 1) / page * page;
    size_t added = size - old_size;
    if (atomic_fetch_add(&mapped_bytes, added) + added <= MEMORY_LIMIT) {
        mapping =
            old ? mremap(old, old_size, size, MREMAP_MAYMOVE)
                : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (mapping == MAP_FAILED) {
        mapped_bytes -= added;
        return NULL;
    }
    mapping->size = size;
    return mapping->data;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

void *malloc(size_t size)
{
    return remap(NULL, size);
}

void *calloc(size_t count, size_t item_size)
{
    size_t size;

    return __builtin_mul_overflow(count, item_size, &size) ? NULL : remap(NULL, size);
}

void *realloc(void *data, size_t size)
{
    return remap(data ? CONTAINER_OF(data, struct mapping, data) : NULL, size);
}

void free(void *data)
{
    if (data) {
        struct mapping *mapping = CONTAINER_OF(data, struct mapping, data);
        mapped_bytes -= mapping->size;
        munmap(mapping, mapping->size);
    }
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* For base/buffer.c. Nothing here goes to disk. */
void *large_array_grow(void *array, size_t kept_size, size_t count, size_t item_size)
{
    (void)kept_size;
    return realloc(array, count * item_size);
}
