/* What a process's resident memory consists of. */
#pragma once

#include "capture/process/process.h"
#include "model/heap_graph.h"

/*
 * Fills in the parts of `resident_bytes` in the origin of the process's heap, or leaves them
 * unknown. The kernel walks page tables for that, so it is done only if the live heap is the lesser
 * part.
 */
void process_divide_resident(pid_t pid, struct heap_graph *graph);

/* The same from the contents of /proc/PID/smaps, which it cuts up. */
MUST_USE struct error *divide_resident(struct buffer *smaps, struct heap_graph *graph);
