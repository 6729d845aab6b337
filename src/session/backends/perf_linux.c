#include "session/backends/perf.h"

#include "base/units.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "capture/perf/perf_feed.h"
#include "capture/perf/replaced_frames.h"
#include "clr/providers.h"

#define RUNTIME_SAMPLER "dotnet-sampled-thread-time"

enum {
    /*
     * Out of step with round timers, and slower than the scheduler's tick. A faster timer has to be
     * reprogrammed at most context switches, which is costly in a virtual machine.
     */
    DEFAULT_FREQUENCY = 99
};

struct perf_backend {
    struct backend backend;
    const struct kernel_settings *settings;
    struct plan *plan;
    struct catalog *catalog;
    struct perf_outcome outcome;
    struct replaced_frames replaced;
};

static struct perf_backend *perf_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct perf_backend, backend);
}

static struct error *fall_back(struct plan *plan, struct error *refusal)
{
    if (refusal->kind != ERROR_FAILED)
        return refusal;
    notify_error(plan->observer, refusal);
    notify(plan->observer, NOTICE_WARNING,
           "falling back to the runtime's sampler, which is less exact and slows the process more");
    return plan_add_profiles(plan, RUNTIME_SAMPLER);
}

/* Without a process, it waits for the command that is launched next. */
static struct error *open_feed(struct perf_backend *perf, const struct process *processes,
                               size_t count)
{
    const struct kernel_settings *settings = perf->settings;
    struct backend_context *context = perf->backend.context;
    struct perf_feed_options options = {
        .request = {settings->cpu ? settings->frequency ?: DEFAULT_FREQUENCY : 0, settings->os},
        .processes = processes,
        .process_count = count,
        .catalog = perf->catalog,
        .loop = &context->loop,
        .outcome = &perf->outcome,
    };
    bool is_own_choice = plan_is_empty(perf->plan);
    struct feed *feed;

    if (is_own_choice) {
        TRY(plan_add_keywords(perf->plan, "gc", NULL));
        TRY(vec_push(&perf->plan->helpers, CLR_RUNTIME));
    }
    if (count > 0 && processes->pid == 0)
        return fall_back(perf->plan, error_new("perf events cannot reach a process outside our pid "
                                               "namespace"));
    struct error *refusal = perf_feed_create(&options, &feed);
    if (refusal)
        return fall_back(perf->plan, refusal);
    TRY(mixer_add(&context->mixer, feed));
    TRY(replaced_frames_init(&perf->replaced));
    if (is_own_choice && settings->os && !perf->outcome.sees_kernel)
        TRY(plan_add_profiles(perf->plan, RUNTIME_SAMPLER));
    return NULL;
}

static struct error *prepare(struct backend *backend)
{
    return backend->context->launch.command ? open_feed(perf_of(backend), NULL, 0) : NULL;
}

/* The kernel's events bear the pids that the runtimes know, so those must differ. */
static struct error *attach(struct backend *backend)
{
    CLEANUP(vec_deinit) VEC(struct process) processes = {0};
    const struct backend_context *context = backend->context;

    if (context->launch.command)
        return NULL;
    /* Where the runtime is out of reach too, there is nothing to fall back to. */
    if (context->targets.count == 1 && first_target(backend)->has_socket)
        TRY(ipc_greet(first_target(backend)));
    vec_for_each (target, &context->targets) {
        vec_for_each (earlier, &processes) {
            if (earlier->inner_pid == (*target)->process.inner_pid)
                return error_hint(
                    error_new("%s has the same pid in its container as process %d",
                              (*target)->label, (int)earlier->pid),
                    reword(
                        "With the kernel's events, record each alone, and use 'clrlens merge'."));
        }
        TRY(vec_push(&processes, (*target)->process));
    }
    return open_feed(perf_of(backend), processes.items, processes.count);
}

static struct error *join(struct backend *backend, const struct event **event)
{
    return replaced_frames_settle(&perf_of(backend)->replaced, event);
}

static void destroy(struct backend *backend)
{
    replaced_frames_deinit(&perf_of(backend)->replaced);
    free(perf_of(backend));
}

static void explain(struct backend *backend, struct gaps *gaps)
{
    const struct perf_outcome *outcome = &perf_of(backend)->outcome;
    struct observer *observer = backend->context->observer;

    if (outcome->lost > 0)
        notify(
            observer, NOTICE_WARNING,
            reword(
                "the kernel lost %s record%s, since a buffer of %s was full. Lower the frequency, "
                "leave out the system's events, or raise kernel.perf_event_mlock_kb."),
            human_count(outcome->lost).text, plural(outcome->lost),
            human_bytes(outcome->buffer_bytes).text);
    if (outcome->throttled > 0)
        notify(observer, NOTICE_WARNING,
               reword("the kernel withheld about %s sample%s, to keep to "
                      "kernel.perf_event_max_sample_rate. Lower the frequency."),
               human_count(outcome->throttled).text, plural(outcome->throttled));
    gaps->lost_events = excess(gaps->lost_events, outcome->lost + outcome->throttled);
}

struct backend *perf_backend_create(const struct kernel_settings *settings, struct plan *plan,
                                    struct catalog *catalog)
{
    static const struct backend_operations operations = {
        .prepare = prepare, .attach = attach, .join = join, .explain = explain, .destroy = destroy};
    struct perf_backend *perf = malloc(sizeof(*perf));

    if (!perf)
        return NULL;
    *perf = (struct perf_backend){{&operations}, settings, plan, catalog};
    plan->has_kernel_events = true;
    return &perf->backend;
}
