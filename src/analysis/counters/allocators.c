#include "analysis/counters/allocators.h"

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct allocators *allocators = context;

    TRY(vec_extend_to(&allocators->by_label, (size_t)sample->label + 1));
    struct allocator *allocator = &allocators->by_label.items[sample->label];
    allocator->type = frame_get(&allocators->frames, sample->label)->name;
    allocator->bytes += sample->weight;
    return NULL;
}

struct error *allocators_init(struct allocators *allocators)
{
    struct trace *trace = &allocators->trace;

    *allocators = (struct allocators){
        .trace = {&allocators->dispatcher, &allocators->catalog, .frames = &allocators->frames,
                  .is_picked = true},
    };
    pin_set(&allocators->pin);
    TRY(symbolizer_create(trace->catalog, trace->frames, NULL, &trace->symbolizer));
    return sampler_create(&alloc_metric, trace, on_sample, allocators, &allocators->sampler);
}

void allocators_deinit(struct allocators *allocators)
{
    pin_check(&allocators->pin);
    sampler_destroy(allocators->sampler);
    symbolizer_destroy(allocators->trace.symbolizer);
    dispatcher_deinit(&allocators->dispatcher);
    frame_table_deinit(&allocators->frames);
    catalog_deinit(&allocators->catalog);
    vec_deinit(&allocators->ranked);
    vec_deinit(&allocators->by_label);
}

static int compare_allocators(const void *left, const void *right)
{
    const struct allocator *a = left;
    const struct allocator *b = right;

    return COMPARE(b->bytes, a->bytes) ?: strcmp(a->type, b->type);
}

struct error *allocators_rank(struct allocators *allocators)
{
    allocators->ranked.count = 0;
    allocators->ranked_bytes = 0;
    vec_for_each (allocator, &allocators->by_label) {
        if (allocator->bytes > 0)
            TRY(vec_push(&allocators->ranked, *allocator));
        allocators->ranked_bytes += allocator->bytes;
    }
    vec_sort(&allocators->ranked, compare_allocators);
    return NULL;
}
