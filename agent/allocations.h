/* What happens on an allocating thread. It never waits for clrlens: it drops, and counts. */
#pragma once

#include "samples.h"
#include "stacks.h"
#include "tick_counts.h"

/* It is large, and only the pages that are used cost memory, so it must start out as zeroes. */
struct allocations {
    struct runtime *runtime;
    bool counts_all;
    bool counts_large; /* so that none is missed, and each has its true size */
    bool follows_objects;

    atomic_uint visitors; /* threads in the two functions below, and whether they are welcome */
    struct stacks stacks;
    struct tracked_objects tracked;
    struct tick_counts tick_counts;
    struct type_names names;
    struct samples samples;
};

/* `wake_fd` is an eventfd, which is signalled when allocations_tend() should not wait its turn. */
void allocations_init(struct allocations *allocations, struct runtime *runtime,
                      struct outbox *outbox, int wake_fd);

/* A GCAllocationTick or an AllocationSampled. */
void allocations_add_sample(struct allocations *allocations, const struct delivered_event *event);

/* An object that the runtime reports by itself. */
void allocations_add_object(struct allocations *allocations, uintptr_t object, uintptr_t class);

/* Those two do nothing before the one, nor after the other, which waits for them to return. */
void allocations_open(struct allocations *allocations);
void allocations_close(struct allocations *allocations);

/* What allocating threads leave to the agent's own. Call it several times a second. */
void allocations_tend(struct allocations *allocations);

void allocations_before_unloading(struct allocations *allocations);
