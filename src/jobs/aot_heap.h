/* What is particular to the heap of a Native AOT program. */
#pragma once

#include "base/observer.h"
#include "capture/process/process.h"
#include "model/heap_graph.h"
#include "symbols/settings.h"

/* Names its types and statics while the process is at hand. It leaves any other heap alone. */
MUST_USE struct error *aot_heap_name_live(const struct process *process,
                                          const struct symbol_settings *symbols,
                                          struct heap_graph *graph);

void aot_heap_warn_of_missing_names(const struct heap_graph *graph, struct observer *observer);
