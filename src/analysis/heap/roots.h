/*
 * Where every walk of a heap starts: the graph's roots, grouped as people name them, the most
 * telling first. Together they lead to every object, since what no root reaches has a group too.
 */
#pragma once

#include "base/observer.h"
#include "model/heap_graph.h"

#define UNREACHABLE_LABEL "(unreachable)"

struct root_group {
    const char *label; /* "static sessions", "finalizer queue" */
    const char *name;  /* "sessions"; "" if it has none */
    enum heap_root_kind kind;
    enum owner owner;
    bool is_unreachable; /* then it is the last group, and `kind` means nothing */
    size_t first;        /* its stretch of the set's `objects` */
    size_t end;
};

/* Zero-initialised, it may be deinitialised. */
struct root_set {
    const struct heap_graph *graph;  /* borrowed */
    const struct observer *observer; /* borrowed, or NULL; it cancels any walk that starts here */
    VEC(struct root_group) groups;
    VEC(uint32_t) objects;
    uint32_t unreachable_count; /* of all objects that no real root leads to */
    uint64_t unreachable_bytes;
    struct map statics_arrays; /* the objects in which the runtime keeps static fields */
    struct arena labels;
};

MUST_USE struct error *root_set_init(struct root_set *roots, const struct heap_graph *graph,
                                     const struct observer *observer);
void root_set_deinit(struct root_set *roots);

/* Whether a path from one group is as telling as a path from the other. */
static inline bool root_groups_are_peers(const struct root_group *a, const struct root_group *b)
{
    return a->kind == b->kind && !*a->name == !*b->name && a->is_unreachable == b->is_unreachable;
}

/* For finding an object's most telling root. Zero-initialised, it may be deinitialised. */
struct root_index {
    const struct root_set *roots; /* borrowed */
    struct map groups;            /* by object, for those that a real root refers to */
};

MUST_USE struct error *root_index_init(struct root_index *index, const struct root_set *roots);
void root_index_deinit(struct root_index *index);

/* NULL unless a real root refers straight to the object. */
const struct root_group *root_index_find(const struct root_index *index, uint32_t object);
