/*
 * A path as a person wants to read it. It starts at the last owner that is meant to live on, and a
 * collection, an event or a token is one step, whatever its insides:
 * singleton Shop.Prices.Changed → EventHandler (event) → Basket.
 */
#pragma once

#include "analysis/heap/shortest_paths.h"
#include "model/value.h"

/* No whole path has more. */
enum {
    MAX_HOPS = 72
};

/* The objects of one type on a whole path. */
struct hop {
    uint32_t object;    /* one of them; NO_OBJECT for a gap */
    uint32_t field;     /* by which the path leaves them, or NO_FIELD */
    bool is_linked;     /* they form a list or a tree */
    bool is_weak_value; /* of a ConditionalWeakTable, whose key is the hop before */
};

struct whole_path {
    const struct shortest_paths *paths;
    const struct root_group *root;
    struct hop hops[MAX_HOPS];
    size_t count;
    bool ends_at_holder; /* so that its last hop need not show, if that is a mere part */
};

enum path_start {
    START_ROOT,
    START_SINGLETON,
    START_TIMERS,
    START_ONLY_OBJECT, /* of its type; the way there says nothing more */
};

struct owner_path {
    enum path_start start;
    size_t first;       /* the hop at which it starts */
    struct value steps; /* texts; each has the full `name` of its type, if it has a type */
};

enum path_style {
    PATH_SHORT,
    PATH_FULL, /* every hop from the root, though `start` and `first` are as for a short one */
};

/* It starts before the hop `end`. */
MUST_USE struct error *owner_path_init(struct owner_path *path, const struct whole_path *whole,
                                       size_t end, enum path_style style, struct arena *arena);

/* The traits of the hop's type. A gap is mere machinery. */
const struct type_traits *hop_traits(const struct whole_path *whole, size_t hop);
const char *hop_type_name(const struct whole_path *whole, size_t hop);
