#include "base/map.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

struct map_slot {
    uint64_t key;
    uint64_t value;
};

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void map_clear(struct map *map)
{
    if (map->count > 0 && map->slots)
        memset(map->slots, 0, map->capacity * sizeof(*map->slots));
    map->count = 0;
    map->has_zero = false;
}

/* Mixing in the table's own address keeps a file from choosing keys that all collide. */
static size_t home_of(const struct map *map, uint64_t key)
{
    unsigned __int128 product =
        (unsigned __int128)(key ^ (uintptr_t)map->slots) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)((uint64_t)product ^ (uint64_t)(product >> 64)) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static struct map_slot *probe(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);

    while (map->slots[index].key != key && map->slots[index].key != 0)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (key == 0)
        return map->has_zero ? (uint64_t *)&map->zero_value : NULL;
    if (!map->slots)
        return NULL;
    struct map_slot *slot = probe(map, key);
    return slot->key ? &slot->value : NULL;
}

static bool grow(struct map *map)
{
    struct map grown = *map;

    grown.capacity = MAX(2 * map->capacity, FIRST_CAPACITY);
    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key)
            *probe(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = grown;
    return true;
}

uint64_t *map_entry(struct map *map, uint64_t key)
{
    uint64_t *value = map_find(map, key);

    if (value)
        return value;
    if (key == 0) {
        map->count++;
        map->has_zero = true;
        map->zero_value = 0;
        return &map->zero_value;
    }
    if (4 * (map->count + 1) > 3 * map->capacity && !grow(map))
        return NULL;
    struct map_slot *slot = probe(map, key);
    *slot = (struct map_slot){.key = key};
    map->count++;
    return &slot->value;
}

struct error *map_put(struct map *map, uint64_t key, uint64_t value)
{
    uint64_t *entry;

    TRY_ALLOC(entry = map_entry(map, key));
    *entry = value;
    return NULL;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_find(map, key))
        return;
    map->count--;
    if (key == 0) {
        map->has_zero = false;
        return;
    }

    /* Close the gap with each later key whose probe passes through it. */
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(probe(map, key) - map->slots);
    for (size_t next = (gap + 1) & mask; map->slots[next].key; next = (next + 1) & mask) {
        size_t displacement = (next - home_of(map, map->slots[next].key)) & mask;
        if (displacement >= ((next - gap) & mask)) {
            map->slots[gap] = map->slots[next];
            gap = next;
        }
    }
    map->slots[gap].key = 0;
}
