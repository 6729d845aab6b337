/* The sampled blocks of native memory that have not been freed yet. */
#pragma once

#include "analysis/profile/metric.h"

/* Zero-initialised, it is empty. Each sample has its block's address. */
struct native_blocks {
    VEC(struct sample) all;
    struct map places; /* in `all`, by process and address */
};

void native_blocks_deinit(struct native_blocks *blocks);

/* It replaces any block that had the address. */
MUST_USE struct error *native_blocks_add(struct native_blocks *blocks, const struct sample *sample);
void native_blocks_remove(struct native_blocks *blocks, uint32_t process, uint64_t address);
