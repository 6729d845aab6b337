/* Time spent waiting for locks. The stack comes with the start, and the stop decides. */
#include "analysis/profile/lock_waits.h"

#include "base/units.h"
#include "clr/providers.h"

static void deinit(struct sampler *sampler)
{
    struct lock_sampler *locks = CONTAINER_OF(sampler, struct lock_sampler, sampler);

    vec_deinit(&locks->waits);
    map_deinit(&locks->threads);
}

static struct error *on_start(void *context, const struct event *event, const struct value *fields)
{
    struct lock_sampler *locks = context;
    struct lock_wait *wait;

    TRY(vec_entry(&locks->waits, &locks->threads, thread_key(event), &wait));
    wait->is_open = true;
    wait->owner = fields[0].uint;
    wait->is_picked = locks->sampler.trace->is_picked;
    return sample_of_event(&locks->sampler, event, &wait->sample);
}

static struct error *on_stop(void *context, const struct event *event, const struct value *fields)
{
    struct lock_sampler *locks = context;
    double stated = value_as_real(&fields[0]);
    bool is_stated = stated > 0 && stated < 0x1p63;
    struct lock_wait *wait;

    TRY(vec_entry(&locks->waits, &locks->threads, thread_key(event), &wait));
    bool has_start = TAKE_AND_RESET(wait->is_open, false);
    if (!locks->sampler.trace->is_picked || (!has_start && !is_stated))
        return NULL;
    if (!has_start)
        TRY(sample_of_event(&locks->sampler, event, &wait->sample));
    struct sample sample = wait->sample;
    sample.weight = is_stated ? (uint64_t)stated : (uint64_t)elapsed(sample.time, event->time);
    sample.time = event->time;
    return locks->sampler.handle(locks->sampler.context, &sample);
}

/* A wait whose end was lost would pass for a deadlock, or lend its stack to a later wait. */
static struct error *on_loss(void *context, const struct event *event, const struct value *fields)
{
    struct lock_sampler *locks = context;
    struct lock_wait *wait;

    (void)fields;
    TRY(vec_entry(&locks->waits, &locks->threads, thread_key(event), &wait));
    wait->is_open = false;
    return NULL;
}

static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, LOSS_EVENT, on_loss},
    {CLR_RUNTIME, "ContentionStart", on_start, {"LockOwnerThreadID"}},
    {CLR_RUNTIME, "ContentionStop", on_stop, {"DurationNs"}},
    {0},
};

static const char *const plumbing[] = {
    "System.Threading.Monitor.*",
    "System.Threading.Lock.*",
    "System.Diagnostics.Tracing.*",
    NULL,
};

const struct metric contention_metric = {
    .name = "contention",
    .unit = WEIGHT_NANOSECONDS,
    .events = "waits for locks",
    .recorded_with = "the runtime's contention events",
    .subscriptions = subscriptions,
    .sampler_size = sizeof(struct lock_sampler),
    .deinit = deinit,
    .plumbing = plumbing,
};
