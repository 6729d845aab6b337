#include "snapshot/snapshot.h"

#include "base/units.h"
#include "model/heap_assembly.h"
#include "snapshot/types.h"

#define DEFAULT_TIMEOUT (60 * SECOND)

static const char *const defects[DEFECT_COUNT] = {
    [DEFECT_COLLECTING] = "it was taken while the GC was moving objects",
    [DEFECT_REGIONS] = "the GC's list of regions cannot be read",
    [DEFECT_THREADS] = "the runtime's list of threads cannot be read",
    [DEFECT_STACK] = "the stack of a thread cannot be read",
    [DEFECT_HANDLES] = "the GC's handles cannot be read",
    [DEFECT_FINALIZERS] = "the finalization queue cannot be read",
    [DEFECT_STATICS] = "some static fields cannot be found",
};

struct asker {
    struct snapshot *snapshot;
    dac_visitor *visit;
    void *context;
};

static void note_defect(struct snapshot *snapshot, uint32_t defect)
{
    if (!snapshot->defect && defect < DEFECT_COUNT)
        snapshot->defect = defects[defect];
}

static struct error *on_any_record(void *context, const struct dac_record *record, const char *text)
{
    const struct asker *asker = context;

    if (record->kind != DAC_DEFECT)
        return asker->visit(asker->context, record, text);
    note_defect(asker->snapshot, record->defect);
    return NULL;
}

struct error *snapshot_ask(struct snapshot *snapshot, struct dac_question question,
                           dac_visitor *visit, void *context)
{
    return snapshot->dac->ask(snapshot->dac, question, on_any_record,
                              &(struct asker){snapshot, visit, context});
}

static struct error *on_runtime(void *context, const struct dac_record *record, const char *text)
{
    struct snapshot *snapshot = context;
    struct heap_range range = {record->range.start, record->range.end,
                               MIN(record->range.generation, GENERATION_UNKNOWN)};

    (void)text;
    switch (record->kind) {
    case DAC_RUNTIME:
        snapshot->free_type = record->runtime.free_type;
        snapshot->string_type = record->runtime.string_type;
        return NULL;
    case DAC_THREAD:
        return vec_push(&snapshot->threads,
                        (struct snapshot_thread){record->thread.address, record->thread.tid,
                                                 record->thread.managed_id});
    case DAC_REGION:
        return vec_push(&snapshot->regions, range);
    case DAC_GAP:
        return vec_push(&snapshot->gaps, range);
    default:
        return NULL;
    }
}

static void drop_impossible_regions(struct snapshot *snapshot)
{
    uint64_t end = 0;
    size_t kept = 0;

    vec_for_each (region, &snapshot->regions) {
        if (region->start <= end || region->end <= region->start || region->end > INT64_MAX ||
            region->start % sizeof(uint64_t) != 0) {
            note_defect(snapshot, DEFECT_REGIONS);
            continue;
        }
        snapshot->regions.items[kept++] = *region;
        end = region->end - 1;
    }
    snapshot->regions.count = kept;
}

const struct heap_range *snapshot_find_region(const struct snapshot *snapshot, uint64_t address)
{
    return heap_find_range(snapshot->regions.items, snapshot->regions.count, address);
}

struct error *snapshot_open_with(struct memory *memory, struct dac *dac, uint64_t runtime_base,
                                 struct observer *observer, struct snapshot **snapshot)
{
    CLEANUP(snapshot_cleanup) struct snapshot *made = malloc(sizeof(*made));

    if (!made) {
        dac->destroy(dac);
        return error_no_memory();
    }
    *made = (struct snapshot){memory, observer, .dac = dac};
    TRY(snapshot_ask(made, (struct dac_question){ASK_RUNTIME, runtime_base}, on_runtime, made));
    vec_sort(&made->regions, heap_range_compare);
    vec_sort(&made->gaps, heap_range_compare);
    drop_impossible_regions(made);
    *snapshot = TAKE(made);
    return NULL;
}

struct error *snapshot_open(struct memory *memory, const struct snapshot_options *options,
                            struct snapshot **snapshot)
{
    CLEANUP(dac_file_deinit) struct dac_file file = {0};
    struct runtime_image image;
    struct dac *dac;

    TRY(runtime_image_find(memory, &image));
    TRY(dac_file_find(&file, memory, &image, options->dac_path));
    notify(options->observer, NOTICE_DETAIL, "Reading the runtime through %s.",
           buffer_string(&file.path));
    TRY(dac_start(&file, memory, options->timeout ?: DEFAULT_TIMEOUT, options->observer, &dac));
    return snapshot_open_with(memory, dac, image.base, options->observer, snapshot);
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    snapshot->dac->destroy(snapshot->dac);
    vec_for_each (type, &snapshot->types)
        snapshot_type_deinit(*type);
    vec_deinit(&snapshot->types);
    vec_deinit(&snapshot->threads);
    vec_deinit(&snapshot->regions);
    vec_deinit(&snapshot->gaps);
    map_deinit(&snapshot->type_numbers);
    arena_deinit(&snapshot->arena);
    free(snapshot);
}
