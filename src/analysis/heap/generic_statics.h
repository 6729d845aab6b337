/*
 * Names the statics of generic classes, which a heap walk leaves out. An unnamed static that holds
 * a List<Order> is Registry<Order>.all if that is the one field declared as a List<T>.
 */
#pragma once

#include "analysis/heap/type_table.h"
#include "model/heap_graph.h"

/* Adds a root for each that is beyond doubt. The graph must be sealed, and is so afterwards. */
MUST_USE struct error *name_generic_statics(struct heap_graph *graph,
                                            const struct type_table *table, uint32_t process);
