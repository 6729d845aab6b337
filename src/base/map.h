/*
 * A hash map from 64-bit keys to 64-bit values, usually indices into a VEC. Zero-initialised, it
 * is empty. It has no iteration, so no result can depend on its order.
 */
#pragma once

#include "base/vec.h"

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity; /* a power of two */
    bool has_zero;   /* key 0 marks a free slot, so it is kept apart */
    uint64_t zero_value;
};

void map_deinit(struct map *map);
void map_clear(struct map *map);

/* The key's value, valid until the map next changes, or NULL. */
uint64_t *map_find(const struct map *map, uint64_t key);

/* As map_find(), but adds a missing key with the value 0. NULL means no memory. */
uint64_t *map_entry(struct map *map, uint64_t key);

MUST_USE struct error *map_put(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);

static inline uint64_t map_get(const struct map *map, uint64_t key, uint64_t otherwise)
{
    const uint64_t *value = map_find(map, key);
    return value ? *value : otherwise;
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/*
 * For a map that indexes a VEC: points `*entry` at the key's item, which is added as zeroes if the
 * key is new. It yields an error.
 */
#define vec_entry(vec, map, key, entry)                                                            \
    ({                                                                                             \
        uint64_t *number_ = map_entry(map, key);                                                   \
        struct error *entry_error_ = number_ ? NULL : error_no_memory();                           \
        if (number_ && *number_ == 0 && !(entry_error_ = vec_extend_to(vec, (vec)->count + 1)))    \
            *number_ = (vec)->count;                                                               \
        *(entry) = entry_error_ ? NULL : &(vec)->items[*number_ - 1];                              \
        entry_error_;                                                                              \
    })
