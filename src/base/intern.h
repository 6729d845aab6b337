/*
 * Gives each distinct byte string an id, counting from 0, and keeps one copy of it. It serves for
 * names, for stacks, and as a map from any padding-free key to an index. Zero-initialised, it is
 * empty.
 */
#pragma once

#include <string.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct interned {
    const void *bytes; /* 8-aligned, followed by a NUL, and never moved */
    size_t size;
};

struct interner {
    VEC(struct interned) entries; /* by id */
    struct map ids;               /* by hash */
    struct arena arena;
};

void interner_deinit(struct interner *interner);

MUST_USE struct error *intern(struct interner *interner, const void *bytes, size_t size,
                              uint32_t *id);
bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id);

static inline MUST_USE struct error *intern_string(struct interner *interner, const char *string,
                                                   uint32_t *id)
{
    return intern(interner, string, strlen(string), id);
}

/* Gives the interner's copy in place of an id, so that equal strings are one pointer. */
MUST_USE struct error *intern_text(struct interner *interner, const char *string,
                                   const char **kept);

static inline uint32_t interner_count(const struct interner *interner)
{
    return (uint32_t)interner->entries.count;
}

static inline const void *interner_get(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].bytes;
}
