/* The fields of chosen objects. */
#pragma once

#include "jobs/snapshot_input.h"
#include "model/table.h"
#include "snapshot/values.h"

/* Exactly one of the first three is set. */
struct show_request {
    uint64_t address;
    const char *type;        /* a glob, for live objects */
    const char *static_name; /* a glob, which may leave out what comes before any dot */
    struct value_limits limits;
    size_t top; /* how many people are shown; 0 for a few */
};

/* Rows for programs, and an outline of each object for people. */
MUST_USE struct error *heap_show(struct snapshot_input *input, const struct show_request *request,
                                 struct table *table);
