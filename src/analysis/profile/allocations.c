/*
 * Bytes allocated, from random samples where the runtime gives them, and otherwise from ticks; and
 * the bytes that are still alive, from those samples whose objects the agent has followed.
 * Or both for native memory, from the agent's samples of malloc.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/profile/native_blocks.h"
#include "base/units.h"
#include "base/wording.h"
#include "clr/providers.h"
#include "model/heap_graph.h"

/* The mean distance between random samples, and the least between ticks. */
#define SAMPLING_DISTANCE (100 * KB)

#define LARGEST_SCALE 1e6
#define LARGEST_BLOCK (UINT64_C(1) << 48)

enum {
    KIND_LARGE = 1
};

enum {
    KIND,
    TYPE_NAME,
    TYPE_ID,
    OBJECT_SIZE,
    AMOUNT,
    AMOUNT_32
};

enum {
    SLOT,
    AGE,
    WAS_EXAMINED,
    SCALE,
    ADDRESS
};

enum {
    BLOCK_ADDRESS,
    BLOCK_SIZE,
    BLOCK_WEIGHT,
    BLOCK_FUNCTION
};

/* What is known of how a process was sampled. */
enum manner {
    IS_SAMPLED_RANDOMLY = 1 << 0, /* the runtime's ticks would count its bytes twice */
    COUNTS_LARGE = 1 << 1,        /* these two say which ticks are the agent's counts */
    COUNTS_ALL = 1 << 2,
};

struct allocation_sampler {
    struct sampler sampler;
    struct map manners; /* by process */
    bool has_random_samples;
    bool has_all_counts;
    bool counts_large;

    /* For live bytes. A sample's weight is 0 if the filters have not picked it. */
    struct sample latest;
    bool follows_objects;
    int64_t started_at;
    VEC(struct sample) followed;
    struct map slots; /* by process and the agent's slot */
    struct native_blocks blocks;
    int64_t last_native_time;
};

static void deinit(struct sampler *sampler)
{
    struct allocation_sampler *allocations =
        CONTAINER_OF(sampler, struct allocation_sampler, sampler);

    map_deinit(&allocations->manners);
    vec_deinit(&allocations->followed);
    map_deinit(&allocations->slots);
    native_blocks_deinit(&allocations->blocks);
}

static const char *caveat_of(const struct allocation_sampler *allocations)
{
    if (allocations->sampler.is_of_malloc)
        return "Estimated from random samples, one for every 128 KB on average: a row with 100 "
               "samples is good to about 10%. Every larger block and every mapping is counted. "
               "Bytes that were never touched count too.";
    if (allocations->sampler.is_approximate)
        return "Approximate: the runtime names only the object that completes each 100 KB. The "
               "total is right, and so are objects above that size, but a program that repeats "
               "itself can hide a smaller type.";
    if (allocations->has_random_samples && allocations->counts_large)
        return "Estimated from random samples, one for every 100 KB on average: a row with 100 "
               "samples is good to about 10%.";
    if (allocations->has_random_samples)
        return reword("Estimated from random samples, one for every 100 KB on average: a row with "
                      "100 samples is good to about 10%. Even a large object may be missed; the "
                      "profile gc-verbose sees each one above 100 KB.");
    return allocations->has_all_counts ? "Exact: every allocation was counted. Live bytes are "
                                         "estimated from one object for every 100 KB."
                                       : "Exact: every large object was counted.";
}

static struct error *describe(struct sampler *sampler, const struct event *event,
                              const struct value *fields, struct sample *sample)
{
    const char *type = value_as_text(&fields[TYPE_NAME]);
    char unnamed[32];

    /* Native AOT gives every type this name. */
    if (strcmp(type, "NULL") == 0)
        TRY(symbolizer_aot_type(sampler->trace->symbolizer, event->process, fields[TYPE_ID].uint,
                                &type));
    if (!type) {
        snprintf(unnamed, sizeof(unnamed), UNNAMED_TYPE_PREFIX "%" PRIx64 ")",
                 fields[TYPE_ID].uint);
        type = unnamed;
    }
    TRY(sample_of_event(sampler, event, sample));
    sample->traits = fields[KIND].uint == KIND_LARGE ? SAMPLE_LARGE : 0;
    return sampler_type_label(sampler, type, &sample->label);
}

static struct error *take(struct allocation_sampler *allocations, const struct sample *sample)
{
    struct sampler *sampler = &allocations->sampler;

    sampler->caveat = caveat_of(allocations);
    if (sampler->metric == &alloc_metric)
        return sampler->handle(sampler->context, sample);
    allocations->latest = *sample;
    return NULL;
}

static struct error *add_manner(struct allocation_sampler *allocations, const struct event *event,
                                unsigned manner)
{
    uint64_t *known;

    TRY_ALLOC(known = map_entry(&allocations->manners, event->process));
    *known |= manner;
    return NULL;
}

/* Each byte has the same chance, so an object stands for the inverse of its chance to be hit. */
static struct error *on_random_sample(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    double size = (double)MIN(MAX(fields[OBJECT_SIZE].uint, 1), (uint64_t)INT64_MAX);
    struct sample sample;

    allocations->latest.weight = 0;
    TRY(add_manner(allocations, event, IS_SAMPLED_RANDOMLY));
    if (!allocations->sampler.trace->is_picked)
        return NULL;
    TRY(describe(&allocations->sampler, event, fields, &sample));
    sample.count = -1 / expm1(-size / SAMPLING_DISTANCE);
    sample.weight = (uint64_t)round(size * sample.count);
    allocations->has_random_samples = true;
    return take(allocations, &sample);
}

/* A tick blames all that was allocated since the last one on the object that crossed the line. */
static struct error *on_tick(void *context, const struct event *event, const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    struct sampler *sampler = &allocations->sampler;
    uint64_t manner = map_get(&allocations->manners, event->process, 0);
    bool is_count =
        manner & COUNTS_ALL || (manner & COUNTS_LARGE && fields[KIND].uint == KIND_LARGE);
    uint64_t size = fields[OBJECT_SIZE].uint;
    struct sample sample;

    allocations->latest.weight = 0;
    if (!sampler->trace->is_picked || (manner & IS_SAMPLED_RANDOMLY && !is_count))
        return NULL;
    TRY(describe(sampler, event, fields, &sample));
    sample.weight = fields[AMOUNT].uint ?: fields[AMOUNT_32].uint;
    if (size > 0 && size < SAMPLING_DISTANCE)
        sample.count = fmax((double)sample.weight / (double)size, 1);
    else if (size == 0 && !(sample.traits & SAMPLE_LARGE))
        sample.traits |= SAMPLE_UNSIZED;
    sample.is_counted = is_count;
    sampler->is_approximate |= !is_count;
    allocations->has_all_counts |= manner & COUNTS_ALL;
    return take(allocations, &sample);
}

static struct error *on_start(void *context, const struct event *event, const struct value *fields)
{
    struct allocation_sampler *allocations = context;

    allocations->follows_objects = fields[2].uint;
    allocations->started_at = allocations->started_at ?: event->time;
    allocations->counts_large |= fields[0].uint || fields[1].uint;
    return add_manner(allocations, event,
                      (fields[0].uint ? COUNTS_ALL : 0) | (fields[1].uint ? COUNTS_LARGE : 0));
}

static struct error *on_native_start(void *context, const struct event *event,
                                     const struct value *fields)
{
    struct allocation_sampler *allocations = context;

    (void)fields;
    allocations->sampler.is_of_malloc = allocations->follows_objects = true;
    allocations->sampler.caveat = caveat_of(allocations);
    allocations->started_at = allocations->started_at ?: event->time;
    allocations->last_native_time = event->time;
    return NULL;
}

static struct error *on_native_block(void *context, const struct event *event,
                                     const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    struct sampler *sampler = &allocations->sampler;
    struct sample sample;

    allocations->last_native_time = event->time;
    if (!sampler->trace->is_picked || !sampler->is_of_malloc)
        return NULL;
    TRY(sample_of_event(sampler, event, &sample));
    TRY(sampler_type_label(sampler, value_as_text(&fields[BLOCK_FUNCTION]), &sample.label));
    sample.weight = MIN(fields[BLOCK_WEIGHT].uint, LARGEST_BLOCK);
    sample.count = (double)sample.weight / (double)MAX(fields[BLOCK_SIZE].uint, 1);
    if (sampler->metric == &alloc_metric)
        return sampler->handle(sampler->context, &sample);
    sample.address = fields[BLOCK_ADDRESS].uint;
    return sample.address ? native_blocks_add(&allocations->blocks, &sample) : NULL;
}

static struct error *on_native_free(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct allocation_sampler *allocations = context;

    native_blocks_remove(&allocations->blocks, event->process, fields[BLOCK_ADDRESS].uint);
    return NULL;
}

struct error *sampler_finish_native(struct sampler *sampler)
{
    struct allocation_sampler *allocations =
        CONTAINER_OF(sampler, struct allocation_sampler, sampler);
    CLEANUP(native_blocks_deinit)
    struct native_blocks left = TAKE_AND_RESET(allocations->blocks, (struct native_blocks){0});

    sampler->followed_time =
        MAX(elapsed(allocations->started_at, allocations->last_native_time), 1);
    sampler->has_survivors = true;
    vec_for_each (sample, &left.all) {
        sample->time = allocations->last_native_time;
        TRY(sampler->handle(sampler->context, sample));
    }
    return NULL;
}

static struct error *on_stop(void *context, const struct event *event, const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    struct sampler *sampler = &allocations->sampler;

    if (allocations->follows_objects)
        sampler->followed_time = MAX(elapsed(allocations->started_at, event->time), 1);
    sampler->unfollowed += fields[0].uint;
    allocations->last_native_time = event->time;
    return sampler->is_of_malloc ? sampler_finish_native(sampler) : NULL;
}

/* It comes straight after its sample. A slot is used again when its object has died. */
static struct error *on_followed(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    const struct sample *latest = &allocations->latest;
    struct sample *kept;

    TRY(vec_entry(&allocations->followed, &allocations->slots,
                  map_pair(event->process, (uint32_t)fields[SLOT].uint), &kept));
    bool is_its = latest->process == event->process && latest->tid == event->tid;
    *kept = is_its ? *latest : (struct sample){0};
    allocations->latest.weight = 0;
    return NULL;
}

/* An object that no collection has looked at yet is most likely garbage. */
static struct error *on_survived(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct allocation_sampler *allocations = context;
    struct sampler *sampler = &allocations->sampler;
    uint64_t key = map_pair(event->process, (uint32_t)fields[SLOT].uint);
    uint64_t number = map_get(&allocations->slots, key, 0);
    double scale = value_as_real(&fields[SCALE]);

    sampler->has_survivors = true;
    if (number == 0 || !fields[WAS_EXAMINED].uint || !(scale > 0 && scale <= LARGEST_SCALE))
        return NULL;

    struct sample sample =
        TAKE_AND_RESET(allocations->followed.items[number - 1], (struct sample){0});
    sample.time = event->time;
    sample.weight = (uint64_t)fmin(round((double)sample.weight * scale), 0x1p62);
    sample.count *= scale;
    sample.is_counted = false;
    sample.age = (uint32_t)fields[AGE].uint;
    sample.address = fields[ADDRESS].uint;
    return sample.weight > 0 ? sampler->handle(sampler->context, &sample) : NULL;
}

/* Those of `alloc` are the last ones. */
static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, "ObjectFollowed", on_followed, {"Slot"}},
    {OWN_PROVIDER,
     "ObjectSurvived",
     on_survived,
     {"Slot", "Age", "WasExamined", "Scale", "Address"}},
    {OWN_PROVIDER, "SamplingStopped", on_stop, {"Unfollowed"}},
    {OWN_PROVIDER, "NativeFreed", on_native_free, {"Address"}},
    {OWN_PROVIDER, "NativeSamplingStarted", on_native_start},
    {OWN_PROVIDER, "NativeAllocated", on_native_block, {"Address", "Size", "Weight", "Function"}},
    {OWN_PROVIDER, "SamplingStarted", on_start, {"CountsAll", "CountsLarge", "FollowsObjects"}},
    {CLR_RUNTIME,
     "AllocationSampled",
     on_random_sample,
     {"AllocationKind", "TypeName", "TypeID", "ObjectSize"}},
    {CLR_RUNTIME,
     "GCAllocationTick",
     on_tick,
     {"AllocationKind", "TypeName", "TypeID", "ObjectSize", "AllocationAmount64",
      "AllocationAmount"}},
    {0},
};

enum {
    ONLY_FOR_LIVE = 4
};

/* From .NET 10 on, these helpers of the JIT's code are managed methods. */
static const char *const plumbing[] = {
    ETW_PLUMBING,
    "System.RuntimeTypeHandle.*InternalAlloc*",
    "System.Runtime.CompilerServices.CastHelpers.Box*",
    "System.String.FastAllocateString",
    "dynamicClass.IL_STUB_PInvoke",
    NULL,
};

const struct metric alloc_metric = {
    .name = "alloc",
    .unit = WEIGHT_BYTES,
    .events = "allocation events",
    .recorded_with = "the profile alloc",
    .ranges = ALLOCATION_RANGES,
    .subscriptions = subscriptions + ONLY_FOR_LIVE,
    .sampler_size = sizeof(struct allocation_sampler),
    .deinit = deinit,
    .plumbing = plumbing,
};

const struct metric live_metric = {
    .name = "live",
    .unit = WEIGHT_BYTES,
    .events = "sampled objects that have survived a collection",
    .subscriptions = subscriptions,
    .sampler_size = sizeof(struct allocation_sampler),
    .deinit = deinit,
    .plumbing = plumbing,
};
