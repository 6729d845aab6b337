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

/* Without regions, the young generations lie at the end of one segment of the oldest. */
static inline bool has_regions(const struct heap *heap)
{
    return heap->generations[0].first_segment != heap->generations[1].first_segment;
}

typedef void segment_visitor(const struct heap *heap, const struct sos_segment *segment,
                             uint32_t generation);

/* It reports a list that cannot be read as a defect. */
void visit_segments(const struct heap *heap, segment_visitor *visit);
