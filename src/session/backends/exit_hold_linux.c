#include "session/backends/exit_hold.h"

#include <errno.h>
#include <sys/socket.h>

#include "capture/agent/load.h"
#include "capture/ipc/commands.h"

struct exit_hold {
    struct backend backend;
    struct agent_loader loader;
    struct watcher watcher;
};

static struct exit_hold *hold_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct exit_hold, backend);
}

/* The agent lets go when the channel closes. */
static void release(struct backend *backend)
{
    watcher_stop(&hold_of(backend)->watcher);
    agent_loader_deinit(&hold_of(backend)->loader);
}

/* Takes over the outcome of a step. The command can still be examined while it runs. */
static struct error *go_on(struct backend *backend, struct error *outcome)
{
    if (!outcome || error_is(outcome, ERROR_CANCELLED))
        return outcome;
    notify(backend->context->observer, NOTICE_INFO, "It cannot be examined at its exit: %s",
           outcome->message);
    error_destroy(outcome);
    release(backend);
    return NULL;
}

static struct error *attach(struct backend *backend)
{
    struct agent_loader *loader = &hold_of(backend)->loader;

    TRY(ipc_greet(first_target(backend)));
    agent_begin_offer(
        loader, first_target(backend),
        (struct agent_request){.job = AGENT_JOB_EXIT_HOLD, .options = AGENT_HOLDS_EXIT},
        NO_CONTINUATION);
    return go_on(backend, agent_loader_await(loader));
}

/* A frame is sent in one piece. */
static void hear(struct watcher *watcher)
{
    struct exit_hold *hold = CONTAINER_OF(watcher, struct exit_hold, watcher);
    struct backend_context *context = hold->backend.context;
    struct agent_frame frame = {0};
    ssize_t size = recv(hold->loader.channel, &frame, sizeof(frame), MSG_DONTWAIT);

    if (size < 0 && errno == EAGAIN)
        watcher_start(watcher, &context->loop, hold->loader.channel, POLLIN, NO_DEADLINE);
    else if (frame.kind == AGENT_FRAME_EXITING)
        context->is_exit_held = true;
    else
        error_destroy(go_on(&hold->backend,
                            agent_explain(first_target(&hold->backend), (uint32_t)frame.value)));
}

static struct error *start(struct backend *backend)
{
    struct exit_hold *hold = hold_of(backend);

    if (!hold->loader.client)
        return NULL;
    agent_begin_accept(&hold->loader, NO_CONTINUATION);
    TRY(go_on(backend, agent_loader_await(&hold->loader)));
    if (hold->loader.client)
        watcher_start(&hold->watcher, &backend->context->loop, hold->loader.channel, POLLIN,
                      NO_DEADLINE);
    return NULL;
}

static void destroy(struct backend *backend)
{
    release(backend);
    free(backend);
}

struct backend *exit_hold_backend_create(void)
{
    static const struct backend_operations operations = {
        .attach = attach, .start = start, .release = release, .destroy = destroy};
    struct exit_hold *hold = malloc(sizeof(*hold));

    if (!hold)
        return NULL;
    *hold = (struct exit_hold){{&operations}, .watcher = {hear}};
    return &hold->backend;
}
