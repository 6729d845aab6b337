/* Whose the types and statics of a heap are. */
#pragma once

#include "model/heap_graph.h"
#include "symbols/owners/ownership.h"

/* Enters the rule's verdicts in the graph, for the modules and statics that have none. */
MUST_USE struct error *heap_learn_owners(struct heap_graph *graph, struct ownership *ownership,
                                         uint32_t process);

/*
 * Gives every type and root its owner. What the graph does not say is learnt from the paths of its
 * modules.
 */
MUST_USE struct error *heap_assign_owners(struct heap_graph *graph, struct locator *locator);
