/* Which IL each stretch of ReadyToRun code came from. No event tells, but the assembly does. */
#pragma once

#include "symbols/ecma/pe.h"

/* Zero-initialised, it knows no methods. */
struct precompiled_maps {
    struct buffer entry_points;
    struct buffer debug_info;
    struct buffer composite; /* the name of the file that has the maps instead, or empty */
    unsigned version;
};

void precompiled_maps_deinit(struct precompiled_maps *maps);

MUST_USE struct error *precompiled_maps_read(struct precompiled_maps *maps,
                                             const struct pe_file *pe);

MUST_USE struct error *precompiled_maps_read_composite(struct precompiled_maps *maps, int fd,
                                                       const char *assembly);

/* `code_offset` counts from the method's start. False if the instruction stands for no IL. */
bool precompiled_maps_find(const struct precompiled_maps *maps, uint32_t method_token,
                           uint64_t code_offset, uint32_t *il_offset);
