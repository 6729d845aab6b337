/* Which field holds each reference of a heap walk, as the agent tells beside the walk. */
#pragma once

#include "base/buffer.h"
#include "base/pin.h"
#include "model/dispatch.h"
#include "model/heap_graph.h"

/* Zero-initialised, it is empty. */
struct field_names {
    struct buffer numbers; /* for each object those of its references, and then a 0 */
    uint64_t next_index;
    bool has_gap;
    bool is_closed; /* the owner sets it when a walk begins that is of no interest */
    struct interner names;
    struct map name_ids; /* by number */
    struct pin pin;
};

MUST_USE struct error *field_names_subscribe(struct field_names *fields,
                                             struct dispatcher *dispatcher);
void field_names_deinit(struct field_names *fields);

/* Gives the references of the walk's finished graph their fields, if the trace has any. */
MUST_USE struct error *field_names_assign(const struct field_names *fields,
                                          struct heap_graph *graph);
