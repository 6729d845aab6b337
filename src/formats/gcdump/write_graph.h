/* The graph within a .gcdump: its types, nodes and addresses. For write.c. */
#pragma once

#include "formats/gcdump/gcdump.h"

/* An object's node has the object's number, and the labels come after those. */
MUST_USE struct error *gcdump_write_graph(const struct heap_graph *graph, struct observer *observer,
                                          struct outfile *file);
