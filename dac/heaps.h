/* The GC's heaps: one, or one for each processor under server GC. */
#pragma once

#include "sos.h"

enum {
    GENERATIONS = 5,
    MOST_HEAPS = 1024,
};

/* The finalization queue is one array, which these ends divide. */
enum {
    END_OF_UNUSED = 0,
    END_OF_FINALIZABLE = GENERATIONS - 1,
    END_OF_FINALIZING = GENERATIONS + 1,
    MOST_QUEUE_PARTS = 16
};

struct heap {
    struct sos_heap details;
    struct sos_generation generations[GENERATIONS];
    uint64_t queue_ends[MOST_QUEUE_PARTS];
};

/* Once, before anything else is asked of the DAC. */
bool heaps_init(struct sos_gc *gc);

/* Those in use. False if a heap could not be read. It goes on with the others. */
bool visit_heaps(void (*visit)(const struct heap *heap));
