#pragma once

#include <clrlens/heap.h>

#include "analysis/heap/dominators.h"
#include "jobs/heap_input.h"

struct clrlens_heap {
    struct heap_graph graph;
    struct clrlens_heap_info info;
    struct root_set roots; /* these two have no `graph` until a question needs them */
    struct dominator_tree tree;
    struct observer observer; /* of the question in hand; the roots point to it */
};
