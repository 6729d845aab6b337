#include "heaps.h"

#include "retired_heaps.h"

enum {
    OLDEST_GENERATION = 2,
    MOST_SEGMENTS = 1 << 20, /* ends a damaged list that is a ring */
};

static uint32_t heaps_in_use;

bool heaps_init(struct sos_gc *gc)
{
    if (!CALL(sos, SOS_GC, gc))
        return false;
    heaps_in_use = gc->heap_count;
    if (gc->is_server && !reveal_retired_heaps(heaps_in_use))
        send_defect(DEFECT_HANDLES);
    return true;
}

static bool read_server_heap(uint64_t address, struct heap *heap)
{
    uint32_t count;

    return CALL(sos, SOS_SERVER_HEAP, address, &heap->details) &&
           CALL(sos8, SOS8_SERVER_GENERATIONS, address, GENERATIONS, heap->generations, &count) &&
           CALL(sos8, SOS8_SERVER_FINALIZATION, address, MOST_QUEUE_PARTS, heap->queue_ends,
                &count);
}

static bool read_workstation_heap(struct heap *heap)
{
    uint32_t count;

    return CALL(sos, SOS_WORKSTATION_HEAP, &heap->details) &&
           CALL(sos8, SOS8_GENERATIONS, GENERATIONS, heap->generations, &count) &&
           CALL(sos8, SOS8_FINALIZATION, MOST_QUEUE_PARTS, heap->queue_ends, &count);
}

bool visit_heaps(void (*visit)(const struct heap *heap))
{
    uint64_t addresses[MOST_HEAPS];
    struct sos_gc gc;
    uint32_t count;
    bool has_all = true;

    if (!CALL(sos, SOS_GC, &gc) || gc.heap_count > MOST_HEAPS ||
        (gc.is_server && !CALL(sos, SOS_HEAP_LIST, gc.heap_count, addresses, &count)))
        return false;
    for (uint32_t i = 0; i < MIN(heaps_in_use, gc.heap_count); i++) {
        struct heap heap = {0};
        if (gc.is_server ? read_server_heap(addresses[i], &heap) : read_workstation_heap(&heap))
            visit(&heap);
        else
            has_all = false;
    }
    return has_all;
}

void visit_segments(const struct heap *heap, segment_visitor *visit)
{
    struct sos_segment segment;

    for (uint32_t generation = has_regions(heap) ? 0 : OLDEST_GENERATION; generation < GENERATIONS;
         generation++) {
        uint64_t at = heap->generations[generation].first_segment;
        for (size_t left = MOST_SEGMENTS; at && left > 0 && CALL(sos, SOS_SEGMENT, at, &segment);
             at = segment.next, left--)
            visit(heap, &segment, generation);
        if (at)
            send_defect(DEFECT_REGIONS);
    }
}
