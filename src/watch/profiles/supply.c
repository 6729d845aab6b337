#include "watch/profiles/supply.h"

#include "base/clock.h"
#include "capture/agent/feed.h"
#include "capture/precautions.h"
#include "capture/record/runtime_feed.h"
#include "clr/runtimes.h"

#define BUFFER_BYTES (16 * MB)
#define RETRY_INTERVAL (10 * SECOND)

enum {
    VERSION_WITH_FAULTY_SAMPLER = 9
};

static const struct eventpipe_provider providers[SAMPLING_COUNT] = {
    [SAMPLING_CPU] = {CLR_SAMPLE_PROFILER, 0, LEVEL_INFORMATIONAL},
    [SAMPLING_EXCEPTIONS] = {CLR_RUNTIME, KEYWORD_EXCEPTION, LEVEL_ERROR},
    [SAMPLING_LOCKS] = {CLR_RUNTIME, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL},
};

void supply_deinit(struct supply *supply)
{
    agent_loader_deinit(&supply->loader);
    plan_deinit(&supply->plan);
    error_destroy(supply->failure);
    error_destroy(supply->fallback);
    *supply = (struct supply){supply->sampling, supply->tracer};
}

static struct ipc_client *client_of(const struct supply *supply)
{
    return live_target(supply->tracer->live);
}

static void fail(struct supply *supply, struct error *error)
{
    supply_deinit(supply);
    supply->failure = error;
    supply->retry_at = deadline_after(RETRY_INTERVAL);
}

static struct error *adopt(struct supply *supply, struct feed *feed)
{
    TRY(mixer_add(live_mixer(supply->tracer->live), feed));
    supply->feed = feed;
    return NULL;
}

/* The tracer's own session names the code, so this one asks for nothing else. */
static struct error *start_session(struct supply *supply)
{
    const struct runtime_feed_options options = {&supply->plan,
                                                 {&supply->tracer->catalog, .lends_stacks = true}};
    struct feed *feed;

    supply->plan = (struct plan){
        .samples_allocations = supply->sampling == SAMPLING_ALLOCATIONS,
        .observer = supply->tracer->observer,
        .buffer_bytes = BUFFER_BYTES,
        .rundown = RUNDOWN_NEVER,
    };
    if (providers[supply->sampling].name)
        TRY(provider_list_add(&supply->plan.providers, providers[supply->sampling]));
    return runtime_feed_create(client_of(supply), &options, &feed) ?: adopt(supply, feed);
}

static struct error *fall_back(struct supply *supply, struct error *reason)
{
    supply->fallback = reason;
    notify(supply->tracer->observer, NOTICE_DETAIL, "Sampling through EventPipe: %s",
           reason->message);
    return start_session(supply);
}

static struct error *start_perf(struct supply *supply)
{
    struct tracer *tracer = supply->tracer;
    const struct perf_feed_options options = {
        {CPU_FREQUENCY},  &client_of(supply)->process, 1,
        &tracer->catalog, live_loop(tracer->live),     &supply->perf};
    struct feed *feed;
    struct error *refusal = perf_feed_create(&options, &feed);

    if (!refusal)
        return adopt(supply, feed);
    if (client_of(supply)->runtime.major == VERSION_WITH_FAULTY_SAMPLER)
        return error_context(refusal, "the sampler of .NET 9 cannot replace perf events");
    return fall_back(supply, refusal);
}

static void begin_agent(struct supply *supply)
{
    struct ipc_client *client = client_of(supply);
    bool is_random = runtime_has(client->runtime.major, RUNTIME_SAMPLES_ALLOCATIONS);

    agent_begin_attach(
        &supply->loader, client,
        (struct agent_request){.job = AGENT_JOB_SAMPLING,
                               AGENT_IN_BACKGROUND | (is_random ? AGENT_SAMPLES_RANDOMLY : 0)},
        NO_CONTINUATION);
}

static struct error *finish_agent(struct supply *supply)
{
    struct error *failure = agent_loader_await(&supply->loader);
    const struct agent_request request = supply->loader.request;
    int channel = TAKE_FD(supply->loader.channel);
    struct feed *feed;

    agent_loader_deinit(&supply->loader);
    if (failure)
        return may_do_without_agent(failure) ? fall_back(supply, failure) : failure;
    return agent_feed_create(client_of(supply), channel, &request, NULL, NULL,
                             &supply->tracer->catalog, &feed)
               ?: adopt(supply, feed);
}

static struct error *begin(struct supply *supply)
{
    supply_deinit(supply);
    supply->state = SUPPLY_STARTING;
    TRY(check_room_to_trace(client_of(supply)));
    if (supply->sampling != SAMPLING_ALLOCATIONS)
        return supply->sampling == SAMPLING_CPU ? start_perf(supply) : start_session(supply);
    begin_agent(supply);
    return NULL;
}

void supply_check(struct supply *supply)
{
    if (!supply->feed || mixer_has_feed(live_mixer(supply->tracer->live), supply->feed))
        return;
    if (supply->state == SUPPLY_STOPPING)
        supply_deinit(supply);
    else
        fail(supply, error_new("its sampling has ended early; the daemon's log may say why"));
}

void supply_steer(struct supply *supply, bool is_wanted)
{
    struct error *error = NULL;

    if (supply->state == SUPPLY_OFF && is_wanted && clock_monotonic() >= supply->retry_at)
        error = begin(supply);
    else if (supply->loader.is_done)
        error = finish_agent(supply);
    if (error)
        fail(supply, error);

    if (supply->state == SUPPLY_STARTING && supply->feed && supply->feed->state == FEED_RUNNING) {
        supply->state = SUPPLY_ON;
        supply->on_since = clock_monotonic();
    }
    if (supply->state == SUPPLY_ON && !is_wanted) {
        supply->state = SUPPLY_STOPPING;
        mixer_stop_feed(live_mixer(supply->tracer->live), supply->feed);
    }
}
