/*
 * Time, from the runtime's sampler. It stops the process, notes every thread's stack, and sleeps
 * for a millisecond or more, so a sample weighs the time since the round before its own.
 */
#include "analysis/profile/metric.h"
#include "base/units.h"
#include "clr/providers.h"

enum {
    SAMPLE_TYPE_MANAGED = 2
};

struct round {
    uint64_t number; /* from 1 */
    int64_t time;
    int64_t weight;
    bool follows_loss;
};

struct thread_sampler {
    struct sampler sampler;
    VEC(struct round) rounds; /* each process's latest */
    struct map last_rounds;   /* by thread, the number of the round that last saw it */
    uint32_t waiting_label;
    bool has_waiting_label;
};

static void deinit(struct sampler *sampler)
{
    struct thread_sampler *threads = CONTAINER_OF(sampler, struct thread_sampler, sampler);

    vec_deinit(&threads->rounds);
    map_deinit(&threads->last_rounds);
}

static void begin_round(struct round *round, int64_t time, const struct source_info *info)
{
    int64_t weight = info->sample_interval > 0 ? info->sample_interval : MILLISECOND;

    if (round->number > 0 && !round->follows_loss)
        weight = elapsed(round->time, time);
    *round = (struct round){round->number + 1, time, weight};
}

/* Rounds are not marked, but none sees a thread twice. */
static struct error *find_round(struct thread_sampler *threads, const struct event *event,
                                struct round **round)
{
    uint64_t *last_round;

    TRY(vec_extend_to(&threads->rounds, (size_t)event->process + 1));
    TRY_ALLOC(last_round = map_entry(&threads->last_rounds, thread_key(event)));
    *round = &threads->rounds.items[event->process];
    if (*last_round == (*round)->number)
        begin_round(*round, event->time, threads->sampler.trace->info);
    *last_round = (*round)->number;
    return NULL;
}

static struct error *mark_waiting(struct thread_sampler *threads, struct sample *sample)
{
    static const struct frame label = {"[waiting or in native code]", .kind = FRAME_LABEL};

    if (!threads->has_waiting_label)
        TRY(frame_intern(threads->sampler.trace->frames, label, &threads->waiting_label));
    threads->has_waiting_label = true;
    sample->label = threads->waiting_label;
    sample->traits = SAMPLE_WAITING;
    return NULL;
}

static struct error *on_sample(void *context, const struct event *event, const struct value *fields)
{
    struct thread_sampler *threads = context;
    struct sampler *sampler = &threads->sampler;
    bool is_running = fields[0].uint == SAMPLE_TYPE_MANAGED;
    struct round *round;
    struct sample sample;

    TRY(find_round(threads, event, &round));
    if (!sampler->trace->is_picked || (!is_running && sampler->metric == &cpu_metric))
        return NULL;
    TRY(sample_of_event(sampler, event, &sample));
    sample.time = round->time;
    sample.weight = (uint64_t)round->weight;
    if (!is_running)
        TRY(mark_waiting(threads, &sample));
    sampler->is_approximate = true;
    sampler->caveat = "The runtime's sampler stops threads only at safe points, so the time of a "
                      "short method may go to its caller. It cannot tell native code from waiting, "
                      "and a thread that is ready but has no core counts as running.";
    return sampler->handle(sampler->context, &sample);
}

/* The time of lost samples must not go to the next one. */
static struct error *on_loss(void *context, const struct event *event, const struct value *fields)
{
    struct thread_sampler *threads = context;

    (void)fields;
    if (event_is_loss(event) && event->process < threads->rounds.count)
        threads->rounds.items[event->process].follows_loss = true;
    return NULL;
}

static struct error *on_runtime(void *context, const struct event *event,
                                const struct value *fields)
{
    (void)event;
    if (fields[0].uint == 9)
        ((struct sampler *)context)->fault =
            "The sampler of .NET 9 marks running threads as waiting. Their time is under "
            "--waiting; 'clrlens record --cpu' tells the two apart.";
    return NULL;
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME "*", "RuntimeInformation*", on_runtime, {"VMMajorVersion"}},
    {CLR_SAMPLE_PROFILER, "ThreadSample", on_sample, {"Type"}},
    {OWN_PROVIDER, "*", on_loss},
    {0},
};

/* Where a thread goes to be stopped for the sampler. */
static const char *const plumbing[] = {"System.Threading.Thread.*PollGC*", NULL};

#define THREAD_SAMPLES                                                                             \
    .unit = WEIGHT_NANOSECONDS, .record_flags = "--profile cpu-sampling",                          \
    .subscriptions = subscriptions, .sampler_size = sizeof(struct thread_sampler),                 \
    .deinit = deinit, .plumbing = plumbing

const struct metric cpu_metric = {"cpu", .events = "samples of running threads", THREAD_SAMPLES};
const struct metric wall_metric = {"wall", .events = "samples of threads", THREAD_SAMPLES};
