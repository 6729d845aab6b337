#include "base/intern.h"

#include <xxhash.h>

void interner_deinit(struct interner *interner)
{
    vec_deinit(&interner->entries);
    map_deinit(&interner->ids);
    arena_deinit(&interner->arena);
}

/* The id of the bytes, if they have one. `key` is their place in the map, taken or not. */
static const uint64_t *look_up(const struct interner *interner, const void *bytes, size_t size,
                               uint64_t *key)
{
    /* The seed differs from run to run, so that a file cannot aim for collisions. */
    for (*key = XXH3_64bits_withSeed(bytes, size, (uintptr_t)&intern);; ++*key) {
        const uint64_t *id = map_find(&interner->ids, *key);
        if (!id)
            return NULL;
        const struct interned *entry = &interner->entries.items[*id];
        if (entry->size == size && (size == 0 || memcmp(entry->bytes, bytes, size) == 0))
            return id;
    }
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id)
{
    uint64_t key;
    const uint64_t *found = look_up(interner, bytes, size, &key);

    if (found)
        *id = (uint32_t)*found;
    return found;
}

struct error *intern(struct interner *interner, const void *bytes, size_t size, uint32_t *id)
{
    uint64_t key;
    const uint64_t *found = look_up(interner, bytes, size, &key);

    *id = found ? (uint32_t)*found : interner_count(interner);
    if (found)
        return NULL;
    if (*id == UINT32_MAX)
        return error_no_memory();

    struct interned entry = {.size = size};
    TRY_ALLOC(entry.bytes = arena_copy(&interner->arena, bytes, size));
    TRY(vec_push(&interner->entries, entry));
    return map_put(&interner->ids, key, *id);
}

struct error *intern_text(struct interner *interner, const char *string, const char **kept)
{
    uint32_t id;

    TRY(intern_string(interner, string, &id));
    *kept = interner_get(interner, id);
    return NULL;
}
