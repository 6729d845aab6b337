/* Where a heap walk goes, by whichever route it was captured. */
#pragma once

#include "model/dispatch.h"

/* Whoever builds the graph embeds it. */
struct heap_sink {
    struct dispatcher dispatcher;
    struct catalog catalog;
    struct source_info info; /* the route fills it in at the end */

    /* Called after each event: how many objects have come, and whether the walk is over. */
    void (*follow)(struct heap_sink *sink, uint64_t *objects, bool *has_ended);

    /* May be called once the walk is over, while the route waits for the process. */
    struct error *(*work_ahead)(struct heap_sink *sink);
};
