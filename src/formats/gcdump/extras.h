/* What the format has no place for. It goes in a tagged field at the end, which others skip. */
#pragma once

#include "base/buffer.h"
#include "model/heap_graph.h"

struct true_size {
    uint32_t node;
    uint64_t size;
};

/* The part that speaks of nodes, which become objects only later. */
struct extras {
    VEC(uint32_t) weakly_held;
    VEC(struct heap_weak_pair) weak_pairs;
    VEC(struct true_size) true_sizes; /* by node, for objects of 2 GB and more */
};

void extras_deinit(struct extras *extras);

/* Gives the bytes that must follow those in `out`. They are the graph's, and too many to copy. */
struct cursor extras_encode(const struct heap_graph *graph, struct buffer *out);

bool extras_are_ours(struct cursor field);

/* The rest goes straight into the graph. Node numbers are not checked. */
MUST_USE struct error *extras_decode(struct cursor field, struct extras *extras,
                                     struct heap_graph *graph);
