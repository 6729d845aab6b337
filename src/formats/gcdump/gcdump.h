/* The .gcdump files of dotnet-gcdump, PerfView and Visual Studio. */
#pragma once

#include "base/input.h"
#include "base/observer.h"
#include "base/outfile.h"
#include "model/heap_graph.h"

enum {
    GCDUMP_PROBE_SIZE = 64
};

/* Whether a file that starts with these bytes is one. */
bool gcdump_probe(struct cursor start);

/* Fills an empty graph, which the caller deinitialises even if this fails. It never seeks. */
MUST_USE struct error *gcdump_read(struct input *input, struct observer *observer,
                                   struct heap_graph *graph);

/* The caller publishes the file. It never seeks, and needs no memory for each object. */
MUST_USE struct error *gcdump_write(const struct heap_graph *graph, struct observer *observer,
                                    struct outfile *file);

/*
 * A .gcdump holds its roots as further nodes of no size, such as "[static vars]", and every tool
 * counts those among the objects. These totals do too, so that they agree with the others'. They
 * are those of the file that the graph was read from, or else of the one that it would make.
 */
struct gcdump_totals {
    uint64_t objects;
    uint64_t references;
    uint64_t root_nodes; /* among `objects` */
};

struct gcdump_totals gcdump_totals(const struct heap_graph *graph);
