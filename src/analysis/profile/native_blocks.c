#include "analysis/profile/native_blocks.h"

enum {
    ADDRESS_BITS = 48
};

static uint64_t key_of(uint32_t process, uint64_t address)
{
    return address ^ (uint64_t)process << ADDRESS_BITS;
}

void native_blocks_deinit(struct native_blocks *blocks)
{
    vec_deinit(&blocks->all);
    map_deinit(&blocks->places);
}

struct error *native_blocks_add(struct native_blocks *blocks, const struct sample *sample)
{
    native_blocks_remove(blocks, sample->process, sample->address);
    TRY(vec_push(&blocks->all, *sample));
    return map_put(&blocks->places, key_of(sample->process, sample->address),
                   blocks->all.count - 1);
}

void native_blocks_remove(struct native_blocks *blocks, uint32_t process, uint64_t address)
{
    const uint64_t *place = map_find(&blocks->places, key_of(process, address));

    if (!place)
        return;
    struct sample last = blocks->all.items[--blocks->all.count];
    blocks->all.items[*place] = last;
    *map_find(&blocks->places, key_of(last.process, last.address)) = *place;
    map_remove(&blocks->places, key_of(process, address));
}
