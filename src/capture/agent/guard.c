#include "capture/agent/guard.h"

#include <errno.h>
#include <sys/socket.h>

static const struct agent_request request = {.job = AGENT_JOB_GUARD};

static void say(const struct guard *guard, enum agent_command command)
{
    send(guard->loader.channel, &(char){(char)command}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Destroys the reason. */
static void do_without(struct guard *guard, struct error *reason)
{
    notify(guard->client->observer, NOTICE_DETAIL, "Recording %s without the agent: %s",
           guard->client->label, reason->message);
    error_destroy(reason);
    guard->state = GUARD_ABSENT;
}

/* A frame is sent in one piece. */
static void hear(struct watcher *watcher)
{
    struct guard *guard = CONTAINER_OF(watcher, struct guard, watcher);
    struct agent_frame frame = {0};
    ssize_t size = recv(guard->loader.channel, &frame, sizeof(frame), MSG_DONTWAIT);
    struct error *refusal = NULL;

    if (size < 0 && errno == EAGAIN)
        watcher_start(watcher, guard->client->loop, guard->loader.channel, POLLIN, NO_DEADLINE);
    else if (frame.kind == AGENT_FRAME_DYING)
        guard->dying.call(guard->dying.context, NULL);
    else if ((refusal = agent_explain(guard->client, (uint32_t)frame.value)))
        do_without(guard, refusal);
}

static void welcome(void *context, struct error *outcome)
{
    struct guard *guard = context;

    if (outcome) {
        do_without(guard, outcome);
        return;
    }
    guard->state = GUARD_PRESENT;
    say(guard, AGENT_HEARTBEAT);
    guard->watcher.callback = hear;
    watcher_start(&guard->watcher, guard->client->loop, guard->loader.channel, POLLIN, NO_DEADLINE);
}

static void after_attach(void *context, struct error *outcome)
{
    struct guard *guard = context;

    if (guard->loader.exchange.refusal == HRESULT_NOT_STARTED) {
        guard->state = GUARD_DUE;
        error_destroy(TAKE(outcome));
    } else if (!outcome || may_do_without_agent(outcome)) {
        welcome(guard, TAKE(outcome));
    }
    guard->then.call(guard->then.context, outcome);
}

/* A command that changes its user or its namespaces can still be attached to. */
static void after_offer(void *context, struct error *outcome)
{
    struct guard *guard = context;

    guard->state = outcome ? GUARD_DUE : GUARD_OFFERED;
    if (outcome && may_do_without_agent(outcome))
        error_destroy(TAKE(outcome));
    guard->then.call(guard->then.context, outcome);
}

void guard_begin(struct guard *guard, struct ipc_client *client, bool is_launched,
                 struct continuation then)
{
    guard->client = client;
    guard->then = then;
    if (is_launched)
        agent_begin_offer(&guard->loader, client, request,
                          (struct continuation){after_offer, guard});
    else
        agent_begin_attach_within(&guard->loader, client, request, 0,
                                  (struct continuation){after_attach, guard});
}

void guard_note_resumed(struct guard *guard)
{
    const struct continuation then = {welcome, guard};

    if (guard->state == GUARD_OFFERED) {
        agent_begin_accept(&guard->loader, then);
    } else if (guard->state == GUARD_DUE) {
        agent_loader_deinit(&guard->loader);
        agent_begin_attach_within(&guard->loader, guard->client, request, guard->client->timeout,
                                  then);
    }
}

void guard_dismiss(struct guard *guard)
{
    if (guard->state == GUARD_PRESENT)
        say(guard, AGENT_STOP);
}

void guard_deinit(struct guard *guard)
{
    watcher_stop(&guard->watcher);
    agent_loader_deinit(&guard->loader);
    *guard = (struct guard){0};
}
