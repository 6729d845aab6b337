/* The memory that the GC and the loader have taken. */
#include "answers.h"
#include "heaps.h"
#include "loader.h"

enum {
    BATCH = 256,
    MOST_JIT_MANAGERS = 4,
    MOST_CODE_HEAPS = 1 << 16,
    CODE_IN_LOADER_HEAP = 0,
    CODE_OF_DYNAMIC_METHODS = 1,
    LOADER_HEAP_FOR_CODE = 1,
};

/* The DAC's callbacks take no context. */
static uint64_t global_allocator;
static struct dac_area reservation;

static void send_area(enum dac_area_kind kind, uint64_t start, uint64_t end, uint32_t generation)
{
    send_record((struct dac_record){DAC_AREA, .area = {start, end, kind, generation}}, NULL);
}

static void send_segment(const struct heap *heap, const struct sos_segment *segment,
                         uint32_t generation)
{
    (void)heap;
    send_area(AREA_REGION, segment->start, segment->committed, generation);
}

/* All regions lie in one reserved range. Between segments there may be anything. */
static void send_heap(const struct heap *heap)
{
    visit_segments(heap, send_segment);
    if (has_regions(heap))
        reservation = (struct dac_area){heap->details.lowest, heap->details.highest};
}

static void send_list(size_t slot, enum dac_area_kind kind)
{
    CLEANUP(com_release) struct com_object *enumerator = NULL;
    struct sos_memory_range ranges[BATCH];
    uint32_t count;

    if (!CALL(sos13, slot, &enumerator))
        return;
    while (CALL(enumerator, ENUMERATOR_NEXT, BATCH, ranges, &count) && count > 0) {
        for (uint32_t i = 0; i < count; i++)
            send_area(kind, ranges[i].start, ranges[i].start + ranges[i].size, 0);
    }
}

static void send_block(uint64_t start, size_t size, int is_current)
{
    (void)is_current;
    send_area(AREA_LOADER_HEAP, start, start + size, 0);
}

static void send_code_block(uint64_t start, size_t size, int is_current)
{
    (void)is_current;
    send_area(AREA_CODE, start, start + size, 0);
}

static void send_code(void)
{
    static struct sos_code_heap heaps[MOST_CODE_HEAPS];
    struct sos_jit_manager managers[MOST_JIT_MANAGERS];
    uint32_t count;

    if (!CALL(sos, SOS_JIT_MANAGERS, MOST_JIT_MANAGERS, managers, &count) ||
        !CALL(sos, SOS_CODE_HEAPS, managers->address, MOST_CODE_HEAPS, heaps, &count))
        return;
    for (const struct sos_code_heap *heap = heaps; heap < heaps + MIN(count, MOST_CODE_HEAPS);
         heap++) {
        if (heap->kind == CODE_OF_DYNAMIC_METHODS)
            send_area(AREA_CODE, heap->start, heap->end, 0);
        else if (heap->kind == CODE_IN_LOADER_HEAP)
            (void)CALL(sos13, SOS13_VISIT_LOADER_HEAP, heap->start, LOADER_HEAP_FOR_CODE,
                       send_code_block);
    }
}

static bool send_assembly(uint64_t assembly)
{
    struct sos_module module;
    uint64_t address;
    uint32_t count;

    if (!CALL(sos, SOS_ASSEMBLY_MODULES, assembly, 1, &address, &count) ||
        !CALL(sos, SOS_MODULE, address, &module))
        return false;
    bool is_collectible = module.allocator && module.allocator != global_allocator;
    if (is_collectible)
        visit_loader_heaps(module.allocator, NULL, send_block);
    send_record(
        (struct dac_record){DAC_ASSEMBLY, .assembly = {module.is_emitted ? 0 : module.image,
                                                       module.is_emitted || is_collectible}},
        NULL);
    return true;
}

hresult answer_areas(void)
{
    struct sos_gc gc;
    uint64_t domain;
    uint32_t count;

    if (!CALL(sos, SOS_GC, &gc) || !CALL(sos, SOS_DOMAIN_LIST, 1, &domain, &count) ||
        !CALL(sos13, SOS13_DOMAIN_ALLOCATOR, domain, &global_allocator))
        return RESULT_FAILED;
    if (gc.is_server)
        send_record((struct dac_record){DAC_SERVER_GC, .heap_count = gc.heap_count}, NULL);
    if (!visit_heaps(send_heap))
        send_defect(DEFECT_REGIONS);
    send_list(SOS13_GC_TABLES, AREA_GC_TABLES);
    send_list(SOS13_HANDLE_TABLES, AREA_GC_TABLES);
    if (reservation.end)
        send_area(AREA_FREE_REGIONS, reservation.start, reservation.end, 0);
    else
        send_list(SOS13_FREE_REGIONS, AREA_FREE_REGIONS);
    send_code();
    visit_loader_heaps(global_allocator, NULL, send_block);
    visit_assemblies(domain, send_assembly);
    return RESULT_OK;
}
