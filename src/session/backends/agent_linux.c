#include "session/backends/agent.h"

#include "capture/agent/feed.h"
#include "capture/agent/load.h"
#include "capture/ipc/commands.h"
#include "capture/precautions.h"
#include "capture/record/runtime_feed.h"
#include "capture/snapshot/seccomp.h"
#include "clr/runtimes.h"

struct agent_backend {
    struct backend backend;
    const struct sampling_settings *settings;
    struct plan *plan;
    struct source_options source;
    const char *directory;
    struct agent_loader loader;
    struct plan fallback;
};

static struct agent_backend *agent_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct agent_backend, backend);
}

/* Even to be ready for a fork, the agent makes a system call that a filter might not allow. */
static bool may_fork(const struct sampling_settings *settings, const struct ipc_client *client)
{
    if (!settings->walks_heap || settings->via != SAMPLE_VIA_ANY || !client->process.pid ||
        !runtime_has(client->runtime.major, RUNTIME_IS_READ_FROM_MEMORY))
        return false;
    CLEANUP(error_cleanup) struct error *refusal = seccomp_check_fork(&client->process);
    if (refusal)
        notify(client->observer, NOTICE_INFO, "No snapshot can be used: %s", refusal->message);
    return !refusal;
}

static struct agent_request request_for(const struct sampling_settings *settings,
                                        const struct ipc_client *client)
{
    unsigned major = client->runtime.major;

    if (settings->samples_malloc)
        return (struct agent_request){.job = AGENT_JOB_NATIVE_SAMPLING};
    return (struct agent_request){
        .job = AGENT_JOB_SAMPLING,
        .options = (runtime_has(major, RUNTIME_SAMPLES_ALLOCATIONS) ? AGENT_SAMPLES_RANDOMLY : 0) |
                   (settings->wants_native ? AGENT_NATIVE_FRAMES : 0) |
                   (settings->is_exact ? AGENT_COUNTS_ALL : 0) |
                   (settings->walks_heap ? AGENT_WALKS_HEAP : 0) |
                   (may_fork(settings, client) ? AGENT_MAY_FORK : 0),
    };
}

/* Passes the reason on, unless EventPipe may stand in. */
static struct error *do_without_agent(struct agent_backend *agent, struct error *reason)
{
    const struct sampling_settings *settings = agent->settings;
    struct observer *observer = agent->backend.context->observer;

    agent_loader_deinit(&agent->loader);
    if (!may_do_without_agent(reason))
        return reason;
    if (settings->via == SAMPLE_VIA_AGENT || settings->is_exact || settings->walks_heap ||
        settings->samples_malloc)
        return error_context(reason, "cannot load the agent");
    notify_error(observer, error_context(reason, "cannot load the agent"));
    notify(
        observer, NOTICE_WARNING,
        "sampling through plain EventPipe instead: there will be no live bytes, %sno exact count "
        "of large objects, and no more than 100 frames of a stack",
        settings->wants_native ? "no native frames, " : "");
    return NULL;
}

static struct error *attach(struct backend *backend)
{
    struct agent_backend *agent = agent_of(backend);
    struct ipc_client *client = first_target(backend);

    TRY(sampling_plan_names(agent->plan));
    TRY(agent->settings->walks_heap ? check_room_to_walk(client) : NULL);
    TRY(ipc_greet(client));
    if (agent->settings->walks_heap && !runtime_has(client->runtime.major, RUNTIME_GIVES_HANDLES))
        return error_hint(
            error_refused("%s runs on a .NET before %u, where objects cannot be tracked",
                          client->label, first_runtime_with(RUNTIME_GIVES_HANDLES)),
            "'clrlens heap suspects' shows what holds memory, and 'clrlens alloc' where it is "
            "allocated.");
    agent->plan->samples_allocations = agent->settings->via == SAMPLE_VIA_EVENTPIPE;
    agent->plan->without_guard |= agent->plan->samples_allocations;
    if (agent->plan->samples_allocations || !backend->context->launch.command)
        return NULL;

    struct agent_request request = request_for(agent->settings, client);
    request.options |= agent->settings->walks_heap ? AGENT_HOLDS_EXIT : 0;
    agent_begin_offer(&agent->loader, client, request, NO_CONTINUATION);
    struct error *failure = agent_loader_await(&agent->loader);
    agent->plan->samples_allocations = failure;
    return failure ? do_without_agent(agent, failure) : NULL;
}

static struct error *add_agent(struct agent_backend *agent, struct ipc_client *client)
{
    struct agent_loader *loader = &agent->loader;
    struct feed *feed;

    if (agent->backend.context->launch.command)
        agent_begin_accept(loader, NO_CONTINUATION);
    else
        agent_begin_attach(loader, client, request_for(agent->settings, client), NO_CONTINUATION);
    TRY(agent_loader_await(loader));
    int channel = TAKE_FD(loader->channel);
    struct agent_request request = loader->request;
    agent_loader_deinit(loader);
    TRY(agent_feed_create(client, channel, &request, agent->directory, agent->settings->dac,
                          agent->source.catalog, &feed));
    return mixer_add(&agent->backend.context->mixer, feed);
}

static struct error *add_late_fallback(struct agent_backend *agent, struct ipc_client *client)
{
    struct mixer *mixer = &agent->backend.context->mixer;
    struct feed *feed;

    agent->fallback = (struct plan){
        .samples_allocations = true,
        .buffer_bytes = agent->plan->buffer_bytes,
        .rundown = RUNDOWN_NEVER,
    };
    TRY(runtime_feed_create(client, &(struct runtime_feed_options){&agent->fallback, agent->source},
                            &feed));
    return mixer_add(mixer, feed) ?: mixer_await_start(mixer);
}

/* It comes after EventPipe's opening rundown, during which it could neither start nor leave. */
static struct error *start(struct backend *backend)
{
    struct agent_backend *agent = agent_of(backend);
    struct ipc_client *client = first_target(backend);
    struct error *failure = agent->plan->samples_allocations ? NULL : add_agent(agent, client);

    return failure ? do_without_agent(agent, failure) ?: add_late_fallback(agent, client) : NULL;
}

static void explain(struct backend *backend, struct gaps *gaps)
{
    sampling_explain(agent_of(backend)->settings, gaps, backend->context->observer);
}

static void destroy(struct backend *backend)
{
    agent_loader_deinit(&agent_of(backend)->loader);
    plan_deinit(&agent_of(backend)->fallback);
    free(backend);
}

struct backend *agent_backend_create(const struct sampling_settings *settings, struct plan *plan,
                                     const struct source_options *source, const char *directory)
{
    static const struct backend_operations operations = {
        .attach = attach, .start = start, .explain = explain, .destroy = destroy};
    struct agent_backend *agent = malloc(sizeof(*agent));

    if (!agent)
        return NULL;
    *agent = (struct agent_backend){{&operations}, settings, plan, *source, directory};
    return &agent->backend;
}
