/* A weighted call tree, in the formats of other tools. */
#pragma once

#include "base/outfile.h"
#include "model/call_tree.h"

/* What is exported. It borrows everything. */
struct export_subject {
    const struct call_tree *tree; /* its root has no weight of its own */
    const char *title;
    const char *metric; /* "cpu" */
    const char *caveat; /* sentences on how far it can be trusted, or NULL */
    uint64_t period;    /* the mean weight of a sample, or 0 if it is not made of samples */
    int64_t start_utc;  /* these two are 0 if unknown */
    int64_t duration;
};

/* Writes the whole file, but does not publish it. */
typedef struct error *tree_writer(const struct export_subject *subject, struct outfile *file);

MUST_USE tree_writer folded_write, speedscope_write, chromium_write, pprof_write;

/* One line of folded stacks. With two weights, the old and the new, it is a differential one. */
MUST_USE struct error *folded_write_line(const struct frame_table *frames, struct frame_stack stack,
                                         const uint64_t *weights, size_t weight_count,
                                         struct outfile *file);

/* What is still alive of the allocations at one node. */
struct alive {
    uint64_t bytes;
    uint64_t objects;
};

/*
 * As Go's own endpoints give it, for collectors that scrape one again and again. `alive` is by
 * node, for a tree of allocations, and otherwise NULL. The metric "live" opens on that.
 */
MUST_USE struct error *pprof_write_scraped(const struct export_subject *subject,
                                           const struct alive *alive, struct outfile *file);

/* As call_tree_next(), but only to the nodes at which some weight ends. */
static inline uint32_t next_weighted(const struct call_tree *tree, uint32_t node)
{
    do
        node = call_tree_next(tree, node);
    while (node != CALL_TREE_ROOT && tree->nodes.items[node].self == 0);
    return node;
}
