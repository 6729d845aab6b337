/* Which field holds each reference of a heap walk, as the agent tells beside the walk. */
#pragma once

#include "analysis/heap/shortest_paths.h"
#include "base/buffer.h"
#include "model/dispatch.h"

/* Zero-initialised, it is empty. */
struct field_names {
    struct buffer numbers; /* for each object those of its references, and then a 0 */
    uint64_t next_index;
    bool has_gap;
    struct interner names;
    struct map name_ids; /* by number */
};

/* It must not be moved from then on. */
MUST_USE struct error *field_names_subscribe(struct field_names *fields,
                                             struct dispatcher *dispatcher);
void field_names_deinit(struct field_names *fields);

/*
 * For each object that `numbers` marks with anything but 0, replaces that with the number of the
 * field through which its holder on its shortest path refers to it.
 */
void field_names_assign(const struct field_names *fields, const struct shortest_paths *paths,
                        uint32_t *numbers);

/* "" if it is unknown, or the element of a plain array. */
const char *field_name(const struct field_names *fields, uint32_t number);

/* The mark to start with, which has no name. */
#define UNKNOWN_FIELD UINT32_C(1)
