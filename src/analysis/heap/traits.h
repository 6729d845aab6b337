/* What a heap's types and objects are to a programmer, as far as its paths depend on that. */
#pragma once

#include "analysis/heap/type_roles.h"
#include "model/heap_graph.h"

/* So many objects are still individuals, and no crowd. */
enum {
    FEW_OBJECTS = 8
};

struct type_traits {
    enum heap_role role;
    bool is_own;     /* the user's */
    bool is_runtime; /* neither the user's nor a package's */
    uint32_t count;
    const char *module;
};

/* Of a root or a gap in a path. */
extern const struct type_traits traits_of_nothing;

/* Zero-initialised, it may be deinitialised. */
struct heap_traits {
    struct type_traits *types;
    struct map singletons; /* the objects that a container of services keeps as such */
};

MUST_USE struct error *heap_traits_init(struct heap_traits *traits, const struct heap_graph *graph);
void heap_traits_deinit(struct heap_traits *traits);
