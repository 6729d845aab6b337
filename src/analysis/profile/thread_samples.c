/*
 * Time. The kernel's samples and context switches are preferred, for each process that has them.
 *
 * Otherwise it comes from the runtime's sampler. That stops the process, notes every thread's
 * stack, and sleeps for a millisecond or more, so a sample weighs the time since the round before
 * its own.
 */
#include "analysis/profile/metric.h"
#include "base/match.h"
#include "base/units.h"
#include "base/wording.h"
#include "clr/os_events.h"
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

struct sampled_process {
    struct round round; /* the latest */
    bool has_kernel_samples;
    bool has_switches;
    bool has_aot_states;
};

enum wait {
    WAIT_BLOCKED,
    WAIT_PREEMPTED,
    WAIT_OR_NATIVE,
    WAIT_COUNT
};

struct thread_sampler {
    struct sampler sampler;
    VEC(struct sampled_process) processes;
    struct map last_rounds; /* by thread, the number of the round that last saw it */
    struct map last_waits;  /* by thread, the site at which a round saw it since it last woke */
    uint32_t wait_labels[WAIT_COUNT]; /* each plus one, once it has been needed */
};

static void deinit(struct sampler *sampler)
{
    struct thread_sampler *threads = CONTAINER_OF(sampler, struct thread_sampler, sampler);

    vec_deinit(&threads->processes);
    map_deinit(&threads->last_rounds);
    map_deinit(&threads->last_waits);
}

static bool is_wanted(const struct sampler *sampler)
{
    return sampler->trace->is_picked || sampler->ignores_filters;
}

static struct error *find_process(struct thread_sampler *threads, const struct event *event,
                                  struct sampled_process **process)
{
    TRY(vec_extend_to(&threads->processes, (size_t)event->process + 1));
    *process = &threads->processes.items[event->process];
    return NULL;
}

static void begin_round(struct round *round, int64_t time, const struct source_info *info)
{
    int64_t weight = info->sample_interval > 0 ? info->sample_interval : MILLISECOND;

    if (round->number > 0 && !round->follows_loss)
        weight = elapsed(round->time, time);
    *round = (struct round){round->number + 1, time, weight};
}

/* Rounds are not marked, but none sees a thread twice. */
static struct error *join_round(struct thread_sampler *threads, const struct event *event,
                                struct round *round)
{
    uint64_t *last_round;

    TRY_ALLOC(last_round = map_entry(&threads->last_rounds, thread_key(event)));
    if (*last_round == round->number)
        begin_round(round, event->time, threads->sampler.trace->info);
    *last_round = round->number;
    return NULL;
}

static struct error *mark_waiting(struct thread_sampler *threads, enum wait wait,
                                  struct sample *sample)
{
    static const char *const names[WAIT_COUNT] = {
        [WAIT_BLOCKED] = "[blocked]",
        [WAIT_PREEMPTED] = "[waiting for a CPU]",
        [WAIT_OR_NATIVE] = "[waiting or in native code]",
    };

    if (threads->wait_labels[wait] == 0) {
        TRY(frame_label(threads->sampler.trace->frames, names[wait], &sample->label));
        threads->wait_labels[wait] = sample->label + 1;
    }
    sample->label = threads->wait_labels[wait] - 1;
    sample->traits = SAMPLE_WAITING | (wait == WAIT_PREEMPTED ? SAMPLE_PREEMPTED : 0);
    return NULL;
}

static struct error *on_kernel_sample(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct sampler *sampler = context;
    int64_t usual = sampler->trace->info->sample_interval;
    uint64_t interval = fields[1].uint ?: (uint64_t)(usual > 0 ? usual : MILLISECOND);
    struct sampled_process *process;
    struct sample sample;

    TRY(find_process(context, event, &process));
    process->has_kernel_samples = true;
    sampler->fault = NULL;
    if (!is_wanted(sampler) || (sampler->metric != &cpu_metric && !process->has_switches))
        return NULL;
    TRY(sample_of_event(sampler, event, &sample));
    sample.weight = MIN(fields[0].uint, UINT16_MAX) * MIN(interval, (uint64_t)MINUTE);
    if (fields[2].uint)
        sampler->caveat = "The samples were taken without the right to see the kernel, so the "
                          "time spent in it is missing.";
    return sampler->handle(sampler->context, &sample);
}

/* Gives the sample the part of the wait that was asked for, and the time of its end. */
static void measure_wait(const struct trace *trace, uint64_t length, bool is_at_its_start,
                         struct sample *sample)
{
    int64_t room = is_at_its_start ? elapsed(sample->time, MIN(trace->asked.end, LATEST_TIME))
                                   : elapsed(MAX(trace->asked.start, 0), sample->time);

    sample->weight = MIN(length, (uint64_t)room);
    sample->time += is_at_its_start ? (int64_t)sample->weight : 0;
}

/* An ordinary user's switches have no stacks, but the runtime's sampler may have seen the wait. */
static struct error *on_switch(void *context, const struct event *event, const struct value *fields)
{
    struct thread_sampler *threads = context;
    struct sampler *sampler = &threads->sampler;
    struct sampled_process *process;
    struct sample sample;

    TRY(find_process(threads, event, &process));
    process->has_switches = true;
    if (!is_wanted(sampler) || sampler->metric == &cpu_metric)
        return NULL;
    TRY(sample_of_event(sampler, event, &sample));
    struct stack stack = catalog_stack(sampler->trace->catalog, event->stack);
    if (stack.depth == 0 || stack.addresses[stack.depth - 1] == STACK_CUT)
        sample.site = (uint32_t)map_get(&threads->last_waits, thread_key(event), sample.site);
    map_remove(&threads->last_waits, thread_key(event));
    measure_wait(sampler->trace, fields[0].uint, fields[1].kind == VALUE_NULL, &sample);
    TRY(mark_waiting(threads, fields[1].uint ? WAIT_PREEMPTED : WAIT_BLOCKED, &sample));
    return sampler->handle(sampler->context, &sample);
}

static struct error *remember_wait(struct thread_sampler *threads, const struct event *event)
{
    uint32_t site;

    TRY(symbolizer_site(threads->sampler.trace->symbolizer, event, &site));
    return map_put(&threads->last_waits, thread_key(event), site);
}

static struct error *on_sample(void *context, const struct event *event, const struct value *fields)
{
    struct thread_sampler *threads = context;
    struct sampler *sampler = &threads->sampler;
    bool is_cpu = sampler->metric == &cpu_metric;
    enum aot_state state;
    struct sampled_process *process;
    struct sample sample;

    TRY(find_process(threads, event, &process));
    TRY(join_round(threads, event, &process->round));
    TRY(symbolizer_aot_state(sampler->trace->symbolizer, event, &state));
    process->has_aot_states |= state != AOT_STATE_UNKNOWN;

    bool is_running = fields[0].uint == SAMPLE_TYPE_MANAGED || state == AOT_IN_MANAGED_CODE;
    if (!is_running && !is_cpu && process->has_switches)
        return remember_wait(threads, event);
    bool is_outdone = process->has_kernel_samples && (is_cpu || process->has_switches);
    if (!is_wanted(sampler) || (!is_running && is_cpu) || is_outdone)
        return NULL;
    TRY(sample_of_event(sampler, event, &sample));
    sample.time = process->round.time;
    sample.weight = (uint64_t)process->round.weight;
    if (!is_running)
        TRY(mark_waiting(threads, WAIT_OR_NATIVE, &sample));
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
    if (event->process < threads->processes.count)
        threads->processes.items[event->process].round.follows_loss = true;
    return NULL;
}

static struct error *on_runtime(void *context, const struct event *event,
                                const struct value *fields)
{
    struct sampled_process *process;

    TRY(find_process(context, event, &process));
    if (fields[0].uint == 9 && !process->has_kernel_samples)
        ((struct sampler *)context)->fault =
            reword("The sampler of .NET 9 marks running threads as waiting. Their time is among "
                   "the waits and in the metric wall; the kernel's samples tell the two apart.");
    return NULL;
}

static struct error *on_closing_module(void *context, const struct event *event,
                                       const struct value *fields)
{
    struct sampler *sampler = context;
    struct sampled_process *process;

    (void)fields;
    TRY(find_process(context, event, &process));
    if (symbolizer_is_aot(sampler->trace->symbolizer, event->process) && !process->has_aot_states &&
        !process->has_kernel_samples)
        sampler->fault = "The sampler of Native AOT marks running threads as waiting. Telling them "
                         "apart needs the program, its .dbg file, and a recording by clrlens.";
    return NULL;
}

static const struct subscription subscriptions[] = {
    {CLR_RUNDOWN, "ModuleDCEnd", on_closing_module},
    {CLR_RUNTIME "*", "RuntimeInformation*", on_runtime, {"VMMajorVersion"}},
    {CLR_SAMPLE_PROFILER, "ThreadSample", on_sample, {"Type"}},
    {OS_SAMPLES, "cpu", on_kernel_sample, {"Value", "IntervalNs", "UserOnly"}},
    {OS_SAMPLES, "cswitch", on_switch, {"Value", "Preempted"}},
    {OWN_PROVIDER, LOSS_EVENT, on_loss},
    {0},
};

/* Where a thread goes to be stopped for the sampler, and where it leaves the CPU. */
#define SAFE_POINT "System.Threading.Thread.*PollGC*"
static const char *const running_plumbing[] = {SAFE_POINT, NULL};
static const char *const waiting_plumbing[] = {SAFE_POINT, "vmlinux!*schedule*", NULL};

struct error *sample_is_at_poll(const struct sampler *sampler, uint32_t site, bool *is_at_poll)
{
    struct frame_stack stack;

    TRY(symbolizer_frames(sampler->trace->symbolizer, site, &stack));
    *is_at_poll =
        sampler->is_approximate && stack.depth > 0 &&
        glob_match(SAFE_POINT, frame_get(sampler->trace->frames, stack.frames[0])->runtime_name);
    return NULL;
}

#define THREAD_SAMPLES                                                                             \
    .unit = WEIGHT_NANOSECONDS, .recorded_with = "the kernel's samples and events",                \
    .ranges = {{OS_SAMPLES}, {CLR_SAMPLE_PROFILER}}, .subscriptions = subscriptions,               \
    .sampler_size = sizeof(struct thread_sampler), .deinit = deinit

const struct metric cpu_metric = {"cpu", .events = "samples of running threads", THREAD_SAMPLES,
                                  .plumbing = running_plumbing};
const struct metric wall_metric = {"wall", .events = "samples of threads", THREAD_SAMPLES,
                                   .plumbing = waiting_plumbing};
