/* The threads, and where the objects lie. */
#include "answers.h"
#include "heaps.h"
#include "threads.h"

enum {
    SEGMENT_IS_FROZEN = 1,
};

static void send_region(uint64_t start, uint64_t end, uint32_t generation)
{
    if (start < end)
        send_record((struct dac_record){DAC_REGION, .range = {start, end, generation}}, NULL);
}

/* Behind its limit, a context keeps room for the free object that the GC will make of it. */
static void send_gap(uint64_t pointer, uint64_t limit)
{
    if (pointer)
        send_record((struct dac_record){DAC_GAP, .range = {pointer, limit + SMALLEST_OBJECT}},
                    NULL);
}

static void send_segment(const struct heap *heap, const struct sos_segment *segment,
                         uint32_t generation)
{
    bool is_ephemeral = segment->address == heap->details.ephemeral_segment;
    uint64_t end = is_ephemeral ? heap->details.allocated : segment->allocated;

    for (uint32_t young = 0; is_ephemeral && !has_regions(heap) && young < generation; young++) {
        send_region(heap->generations[young].start, end, young);
        end = heap->generations[young].start;
    }
    send_region(segment->start, end,
                segment->flags & SEGMENT_IS_FROZEN ? DAC_GENERATION_FROZEN : generation);
}

static void send_heap(const struct heap *heap)
{
    send_gap(heap->generations[0].allocation_pointer, heap->generations[0].allocation_limit);
    visit_segments(heap, send_segment);
}

static void send_threads(void)
{
    struct thread_iterator threads = {0};
    const struct sos_thread *thread = &threads.thread;

    while (threads_next(&threads)) {
        send_gap(thread->allocation_pointer, thread->allocation_limit);
        if (thread_runs(thread))
            send_record((struct dac_record){DAC_THREAD, .thread = {threads.address, thread->tid,
                                                                   thread->managed_id}},
                        NULL);
    }
    if (threads.has_failed)
        send_defect(DEFECT_THREADS);
}

hresult answer_runtime(void)
{
    struct sos_globals globals;
    struct sos_gc gc;
    uint64_t pointer, limit;

    if (!heaps_init(&gc) || !CALL(sos, SOS_GLOBALS, &globals))
        return RESULT_FAILED;
    send_record(
        (struct dac_record){DAC_RUNTIME, .runtime = {globals.free_type, globals.string_type}},
        NULL);
    if (!gc.is_consistent)
        send_defect(DEFECT_COLLECTING);
    send_threads();
    if (CALL(sos12, SOS12_GLOBAL_ALLOCATION_CONTEXT, &pointer, &limit))
        send_gap(pointer, limit);
    if (!visit_heaps(send_heap))
        send_defect(DEFECT_REGIONS);
    return RESULT_OK;
}
