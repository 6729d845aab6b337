#include "session/kernel_tracing.h"

#include "base/units.h"
#include "capture/ipc/commands.h"
#include "clr/providers.h"

#define RUNTIME_SAMPLER "dotnet-sampled-thread-time"

enum {
    /*
     * Out of step with round timers, and slower than the scheduler's tick. A faster timer has to be
     * reprogrammed at most context switches, which is costly in a virtual machine.
     */
    DEFAULT_FREQUENCY = 99
};

static struct error *fall_back(struct live *live, struct error *refusal)
{
    struct observer *observer = live->mixer.observer;

    if (refusal->kind != ERROR_FAILED)
        return refusal;
    notify_error(observer, refusal);
    notify(observer, NOTICE_WARNING,
           "falling back to the runtime's sampler, which is less exact and slows the process more");
    return plan_add_profiles(&live->plan, RUNTIME_SAMPLER);
}

/* Without a process, it waits for the command that is launched next. */
static struct error *start(struct kernel_tracing *tracing, struct live *live,
                           struct catalog *catalog, const struct process *processes, size_t count)
{
    const struct kernel_settings *settings = tracing->settings;
    struct perf_feed_options options = {
        .request = {settings->cpu ? settings->frequency ?: DEFAULT_FREQUENCY : 0, settings->os},
        .processes = processes,
        .process_count = count,
        .catalog = catalog,
        .observer = live->mixer.observer,
        .outcome = &tracing->outcome,
    };
    bool is_own_choice = plan_is_empty(&live->plan);
    struct feed *feed;

    if (is_own_choice) {
        TRY(plan_add_keywords(&live->plan, "gc", NULL));
        TRY(vec_push(&live->plan.helpers, CLR_RUNTIME));
    }
    if (count > 0 && processes->pid == 0)
        return fall_back(live, error_new("perf events cannot reach a process outside our pid "
                                         "namespace"));
    struct error *refusal = perf_feed_create(&options, &feed);
    if (refusal)
        return fall_back(live, refusal);
    TRY(mixer_add(&live->mixer, feed));
    if (is_own_choice && settings->os && !tracing->outcome.sees_kernel)
        TRY(plan_add_profiles(&live->plan, RUNTIME_SAMPLER));
    return NULL;
}

/* The kernel's events bear the pids that the runtimes know, so those must differ. */
static struct error *start_on_running(struct kernel_tracing *tracing, struct live *live,
                                      struct catalog *catalog)
{
    CLEANUP(vec_deinit) VEC(struct process) processes = {0};
    struct runtime_info runtime;

    /* Where the runtime is out of reach too, there is nothing to fall back to. */
    if (live->target.client.has_socket)
        TRY(ipc_runtime_info(&live->target.client, &runtime));
    TRY(vec_push(&processes, live->target.client.process));
    vec_for_each (companion, &live->companions) {
        vec_for_each (earlier, &processes) {
            if (earlier->inner_pid == companion->process.inner_pid)
                return error_hint(
                    error_new("%s has the same pid in its container as process %d",
                              companion->label, (int)earlier->pid),
                    "With --cpu or --os, record each alone, and use 'clrlens merge'.");
        }
        TRY(vec_push(&processes, companion->process));
    }
    return start(tracing, live, catalog, processes.items, processes.count);
}

struct error *kernel_tracing_connect(struct kernel_tracing *tracing, struct live *live,
                                     struct catalog *catalog)
{
    if (tracing->settings->frequency && !tracing->settings->cpu)
        return error_usage("--frequency needs --cpu");
    if (!kernel_is_asked_for(tracing->settings))
        return live_connect(live);
    if (live->request.command)
        return start(tracing, live, catalog, NULL, 0) ?: live_connect(live);
    TRY(live_connect(live));
    return start_on_running(tracing, live, catalog);
}

uint64_t kernel_tracing_explain_loss(const struct kernel_tracing *tracing,
                                     struct observer *observer)
{
    const struct perf_outcome *outcome = &tracing->outcome;

    if (outcome->lost > 0)
        notify(observer, NOTICE_WARNING,
               "the kernel lost %s record%s, since a buffer of %s was full. Lower --frequency, "
               "leave out --os, or raise kernel.perf_event_mlock_kb.",
               human_count(outcome->lost).text, plural(outcome->lost),
               human_bytes(outcome->buffer_bytes).text);
    if (outcome->throttled > 0)
        notify(observer, NOTICE_WARNING,
               "the kernel withheld about %s sample%s, to keep to "
               "kernel.perf_event_max_sample_rate. Lower --frequency.",
               human_count(outcome->throttled).text, plural(outcome->throttled));
    return outcome->lost + outcome->throttled;
}
