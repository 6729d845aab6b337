/* Which IL each stretch of ReadyToRun code came from. No event tells, but the assembly does. */
#pragma once

#include "symbols/ecma/pe.h"

/* Zero-initialised, it knows no methods. */
struct precompiled_maps {
    struct buffer entry_points;
    struct buffer debug_info;
    unsigned version;
};

void precompiled_maps_deinit(struct precompiled_maps *maps);

MUST_USE struct error *precompiled_maps_read(struct precompiled_maps *maps,
                                             const struct pe_file *pe);

/* `code_offset` counts from the method's start. False if the instruction stands for no IL. */
bool precompiled_maps_find(const struct precompiled_maps *maps, uint32_t method_token,
                           uint64_t code_offset, uint32_t *il_offset);
