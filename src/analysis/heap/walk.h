/* One heap walk, as its bulk events arrive. Until it is resolved, it knows objects by address. */
#pragma once

#include "analysis/heap/type_table.h"
#include "model/heap_index.h"

/* The events of each of these kinds are numbered from 0. */
enum bulk_kind {
    BULK_NODES,
    BULK_EDGES,
    BULK_ROOTS,
    BULK_WEAK_PAIRS,
    BULK_KIND_COUNT
};

struct bulk_series {
    uint32_t next_index;
    bool has_gap;
};

struct walk_root {
    uint64_t address;
    enum heap_root_kind kind;
    const char *name;
    uint64_t slot; /* of a static */
};

struct walk_weak_pair {
    uint64_t key;
    uint64_t value;
};

enum {
    RECENT_SHAPES = 1024
};

struct recent_shape {
    uint64_t type_id;
    uint64_t size; /* 0 while unused, which is why such objects are not looked up here */
    uint32_t shape;
};

/* Zero-initialised, it is empty. */
struct walk {
    uint32_t process;
    uint64_t tid;
    int64_t first_time;
    int64_t last_time;
    bool has_end;
    bool is_damaged;

    struct heap_graph graph;
    struct bulk_series series[BULK_KIND_COUNT];
    uint64_t announced_references; /* by the objects before the first gap */
    struct packed targets;         /* the references before the first gap, as address codes */
    uint64_t received_references;
    struct heap_index index; /* once the references are resolved */
    VEC(struct walk_root) roots;
    VEC(struct walk_weak_pair) weak_pairs;
    VEC(uint64_t) type_ids; /* by class */
    struct map classes;     /* by type id */
    struct recent_shape recent_shapes[RECENT_SHAPES];
};

void walk_deinit(struct walk *walk);

/* Whether the event's number is one that this walk is past, so that it belongs to another. */
bool walk_is_past(const struct walk *walk, enum bulk_kind kind, const struct event *event);

MUST_USE struct error *walk_add_bulk(struct walk *walk, enum bulk_kind kind,
                                     const struct event *event);
MUST_USE struct error *walk_add_statics(struct walk *walk, const struct event *event);

/* The bulk of walk_resolve(), which needs no names. Nothing may be added to the walk afterwards. */
MUST_USE struct error *walk_resolve_references(struct walk *walk);

/* Completes and seals the walk's graph, with all but its origin. */
MUST_USE struct error *walk_resolve(struct walk *walk, const struct type_table *types);
