/* Labels: the nodes of no size, such as "[static vars]", under which a .gcdump lists its roots. */
#pragma once

#include "base/buffer.h"
#include "model/heap_graph.h"

#define DOTNET_ROOTS_LABEL "[.NET Roots]"

/*
 * The kind of the roots under a label, which itself lies under one of the kind `outer`. If the
 * label gives them a name, that is appended to `name`.
 */
enum heap_root_kind label_parse(const char *label, enum heap_root_kind outer, struct buffer *name);

/* A label as it is written. Those that lie under it follow it, before its next sibling. */
struct label {
    const char *text; /* NULL if it is made from the name of its roots */
    size_t depth;
    const struct heap_root *roots;
    size_t root_count;
};

/* Set `graph`, and leave the rest zero. */
struct label_iterator {
    const struct heap_graph *graph;
    size_t group;
    size_t root;
    bool is_in_group;
};

/* Gives the graph's labels, the topmost first, and then false. */
bool label_next(struct label_iterator *iterator, struct label *label);

void label_append_text(const struct label *label, struct buffer *out);
