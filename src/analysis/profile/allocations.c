/* Bytes allocated, from random samples where the runtime gives them, and otherwise from ticks. */
#include <math.h>

#include "analysis/profile/metric.h"
#include "base/units.h"
#include "clr/providers.h"

/* The mean distance between random samples, and the least between ticks. */
#define SAMPLING_DISTANCE (100 * KB)

enum {
    KIND_LARGE = 1
};

enum {
    KIND,
    TYPE_NAME,
    OBJECT_SIZE,
    AMOUNT,
    AMOUNT_32
};

struct allocation_sampler {
    struct sampler sampler;
    struct map randomly_sampled; /* the processes whose ticks would count their bytes twice */
};

static void deinit(struct sampler *sampler)
{
    map_deinit(&CONTAINER_OF(sampler, struct allocation_sampler, sampler)->randomly_sampled);
}

static struct error *describe(struct sampler *sampler, const struct event *event,
                              const struct value *fields, struct sample *sample)
{
    TRY(sample_of_event(sampler, event, sample));
    sample->traits = fields[KIND].uint == KIND_LARGE ? SAMPLE_LARGE : 0;
    return sampler_type_label(sampler, value_as_text(&fields[TYPE_NAME]), &sample->label);
}

/* Each byte has the same chance, so an object stands for the inverse of its chance to be hit. */
static struct error *on_random_sample(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    struct sampler *sampler = &allocations->sampler;
    double size = (double)MIN(MAX(fields[OBJECT_SIZE].uint, 1), (uint64_t)INT64_MAX);
    struct sample sample;

    TRY(map_put(&allocations->randomly_sampled, event->process, true));
    if (!sampler->trace->is_picked)
        return NULL;
    TRY(describe(sampler, event, fields, &sample));
    sample.count = -1 / expm1(-size / SAMPLING_DISTANCE);
    sample.weight = (uint64_t)round(size * sample.count);
    if (!sampler->caveat)
        sampler->caveat = "Estimated from random samples, one for every 100 KB on average: a row "
                          "with 100 samples is good to about 10%.";
    return sampler->handle(sampler->context, &sample);
}

/* A tick blames all that was allocated since the last one on the object that crossed the line. */
static struct error *on_tick(void *context, const struct event *event, const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    struct sampler *sampler = &allocations->sampler;
    uint64_t size = fields[OBJECT_SIZE].uint;
    struct sample sample;

    if (!sampler->trace->is_picked || map_find(&allocations->randomly_sampled, event->process))
        return NULL;
    TRY(describe(sampler, event, fields, &sample));
    sample.weight = fields[AMOUNT].uint ?: fields[AMOUNT_32].uint;
    if (size > 0 && size < SAMPLING_DISTANCE)
        sample.count = fmax((double)sample.weight / (double)size, 1);
    else if (size == 0 && !(sample.traits & SAMPLE_LARGE))
        sample.traits |= SAMPLE_UNSIZED;
    sampler->is_approximate = true;
    sampler->caveat = "Approximate: the runtime names only the object that completes each 100 KB. "
                      "The total is right, and so are objects above that size, but a program "
                      "that repeats itself can hide a smaller type.";
    return sampler->handle(sampler->context, &sample);
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME,
     "AllocationSampled",
     on_random_sample,
     {"AllocationKind", "TypeName", "ObjectSize"}},
    {CLR_RUNTIME,
     "GCAllocationTick",
     on_tick,
     {"AllocationKind", "TypeName", "ObjectSize", "AllocationAmount64", "AllocationAmount"}},
    {0},
};

/* From .NET 10 on, these helpers of the JIT's code are managed methods. */
static const char *const plumbing[] = {
    "System.RuntimeTypeHandle.*InternalAlloc*",
    "System.Runtime.CompilerServices.CastHelpers.Box*",
    "System.String.FastAllocateString",
    NULL,
};

const struct metric alloc_metric = {
    .name = "alloc",
    .unit = WEIGHT_BYTES,
    .events = "allocation events",
    .record_flags = "--profile alloc",
    .subscriptions = subscriptions,
    .sampler_size = sizeof(struct allocation_sampler),
    .deinit = deinit,
    .plumbing = plumbing,
};
