/* Names the types and statics in the heap of a Native AOT program, from the program's symbols. */
#pragma once

#include "model/heap_graph.h"
#include "symbols/locator.h"

/*
 * It does nothing to any other heap, or without the symbols. `memory` is /proc/PID/mem or -1: only
 * the running process tells which class a static belongs to. The graph is sealed before and after.
 */
MUST_USE struct error *heap_name_from_symbols(struct heap_graph *graph, struct locator *locator,
                                              int memory);
