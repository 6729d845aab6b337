/* A graph as the file stores it, and its translation into ours. */
#pragma once

#include "base/observer.h"
#include "formats/gcdump/extras.h"

struct stored_type {
    const char *name;
    size_t name_length; /* without its bucket */
    const char *module;
    uint32_t size; /* of its nodes, unless they give their own */
};

struct stored_graph {
    struct arena names;
    VEC(struct stored_type) types;
    uint64_t file_size;
    uint32_t node_count;
    uint32_t root;
    struct buffer offsets; /* for each node, 32 bits: where it lies in `node_data` */
    struct buffer node_data;
    struct extras extras;
    bool is_ours;
    bool is_from_dotnet_gcdump;
};

/* Adds the objects and roots to the graph, and seals it. */
MUST_USE struct error *stored_graph_translate(const struct stored_graph *stored,
                                              struct observer *observer, struct heap_graph *graph);
