/* What the commands that ask who holds the memory have in common. */
#pragma once

#include "analysis/heap/roots.h"
#include "model/table.h"
#include "session/heap_input.h"

/* A heap with its roots. Zero-initialised, it may be deinitialised. It must not be moved. */
struct rooted_heap {
    struct heap_graph graph;
    struct root_set roots;
};

/* For a graph that has been loaded. It warns if an incomplete heap has unreachable objects. */
MUST_USE struct error *rooted_heap_find_roots(struct rooted_heap *heap, struct observer *observer);

/* heap_load(), and then that. */
MUST_USE struct error *rooted_heap_load(struct rooted_heap *heap, struct invocation *invocation,
                                        const struct heap_settings *settings);
void rooted_heap_deinit(struct rooted_heap *heap);

/* The object at an address as people type it: hexadecimal, with or without 0x. */
flag_parser flag_address; /* uint64_t, never 0 */
MUST_USE struct error *find_object_at(const struct heap_graph *graph, uint64_t address,
                                      uint32_t *object);

/* For a suggested command: the path, or "FILE" if a shell would take it apart. */
const char *file_to_paste(const char *path);

/* A line for each step, for people. */
MUST_USE struct error *remark_path(struct table *table, const struct value *path);

/*
 * Rows for programs, and for people sentences on the first `top` suspects, or with 0 on all. `file`
 * is for the commands that it suggests, and may be NULL.
 */
MUST_USE struct error *print_suspects(const struct root_set *roots, const char *file, size_t top,
                                      struct table *table);
