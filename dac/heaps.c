#include "heaps.h"

#include "retired_heaps.h"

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
