/* Time spent waiting for locks. The stack comes with the start, and the stop decides. */
#include "analysis/profile/lock_waits.h"

#include "base/units.h"
#include "clr/providers.h"
#include "clr/runtimes.h"

static void deinit(struct sampler *sampler)
{
    struct lock_sampler *locks = CONTAINER_OF(sampler, struct lock_sampler, sampler);

    vec_deinit(&locks->waits);
    map_deinit(&locks->threads);
    map_deinit(&locks->versions);
    map_deinit(&locks->system_ids);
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

static struct error *on_runtime(void *context, const struct event *event,
                                const struct value *fields)
{
    return map_put(&((struct lock_sampler *)context)->versions, event->process, fields[0].uint);
}

static struct error *on_thread(void *context, const struct event *event, const struct value *fields)
{
    return map_put(&((struct lock_sampler *)context)->system_ids,
                   map_pair(event->process, (uint32_t)fields[0].uint), fields[1].uint);
}

/* Where the trace does not tell the version, an id below the process's own is no system's. */
uint64_t lock_wait_owner(const struct lock_sampler *locks, const struct lock_wait *wait)
{
    uint32_t process = wait->sample.process;
    unsigned version = (unsigned)map_get(&locks->versions, process, 0);
    bool is_managed = version ? runtime_has(version, RUNTIME_HAS_MANAGED_OWNERS)
                              : wait->owner < catalog_pid(locks->sampler.trace->catalog, process);

    if (!is_managed || wait->owner == 0)
        return wait->owner;
    return map_get(&locks->system_ids, map_pair(process, (uint32_t)wait->owner), 0);
}

static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, LOSS_EVENT, on_loss},
    {CLR_RUNTIME "*", "RuntimeInformation*", on_runtime, {"VMMajorVersion"}},
    {CLR_RUNTIME, "ThreadCreated", on_thread, {"ManagedThreadIndex", "OSThreadID"}},
    {CLR_RUNDOWN, "ThreadDC", on_thread, {"ManagedThreadIndex", "OSThreadID"}},
    {CLR_RUNTIME, "ContentionStart", on_start, {"LockOwnerThreadID"}},
    {CLR_RUNTIME, "ContentionStop", on_stop, {"DurationNs"}},
    {0},
};

static const char *const plumbing[] = {
    ETW_PLUMBING,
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
    .ranges = {{CLR_RUNTIME, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL}},
    .subscriptions = subscriptions,
    .sampler_size = sizeof(struct lock_sampler),
    .deinit = deinit,
    .plumbing = plumbing,
};
