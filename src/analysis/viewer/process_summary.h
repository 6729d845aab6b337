/* All that the viewer shows of a process at one moment, in the tables of `stacks` and `memory`. */
#pragma once

#include "model/footprint.h"
#include "model/process_state.h"
#include "model/table.h"

/* Where a state or a footprint came from. Whatever is unknown is 0 or NULL. */
struct process_origin {
    const char *input; /* the core or the process, as a command takes it */
    const char *name;
    uint32_t pid;
    int64_t time_utc;
};

/* A page with either of the next two needs this too. */
MUST_USE struct error *process_origin_write(const struct process_origin *origin,
                                            struct table *page);

/* The paths of requests are contents of objects, and are left out unless `has_values`. */
MUST_USE struct error *state_summary_write(const struct process_state *state, const char *input,
                                           bool has_values, struct table *page);
MUST_USE struct error *footprint_summary_write(struct footprint *footprint, const char *input,
                                               struct table *page);
