#include "capture/agent/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "capture/agent/load.h"
#include "capture/eventpipe/session.h"

static bool send_byte(const struct agent_session *session, enum agent_command command)
{
    char byte = (char)command;

    return send(session->channel, &byte, 1, MSG_NOSIGNAL) == 1;
}

/* The agent cannot say that it is giving up, since it does so when we do not listen. */
static struct error *hung_up(struct agent_session *session)
{
    int64_t silence = clock_monotonic() - session->last_heartbeat;

    if (silence < AGENT_TIMEOUT - AGENT_HEARTBEAT_INTERVAL)
        return ipc_hung_up(session->client, "while the agent was at work");
    return error_hint(error_new("the agent gave up, since clrlens had stalled for %s",
                                human_duration(silence).text),
                      "That keeps %s from waiting for a clrlens that is stopped, or has a slow "
                      "disk. Try again.",
                      session->client->label);
}

void agent_session_keep_alive(struct agent_session *session)
{
    int64_t now = clock_monotonic();

    if (now - session->last_heartbeat >= AGENT_HEARTBEAT_INTERVAL &&
        send_byte(session, AGENT_HEARTBEAT))
        session->last_heartbeat = now;
}

static struct error *receive_some(struct agent_session *session, void *into, size_t capacity,
                                  size_t *size)
{
    ssize_t received = read(session->channel, into, capacity);

    *size = (size_t)MAX(received, 0);
    if (received <= 0)
        return received < 0 && errno == EAGAIN ? AGAIN : hung_up(session);
    session->heard_at = clock_monotonic();
    return NULL;
}

static struct error *unexpected_frame(const struct agent_session *session,
                                      const struct agent_frame *frame)
{
    const char *label = session->client->label;

    if (frame->kind != AGENT_FRAME_END)
        return error_new("%s sent something that is not from the agent", label);
    if (frame->value == AGENT_NO_SESSION)
        return eventpipe_used_up(session->client);
    TRY(agent_explain(session->client, (uint32_t)frame->value));
    return error_hint(error_refused("the runtime of %s refused a request of the agent (0x%08" PRIx64
                                    ")",
                                    label, frame->value),
                      "It may be starting or shutting down. If it is still running, try again.");
}

static struct error *receive_frame(struct agent_session *session)
{
    struct agent_frame *frame = &session->frame;

    for (size_t size; session->frame_received < sizeof(*frame); session->frame_received += size)
        TRY(receive_some(session, (char *)frame + session->frame_received,
                         sizeof(*frame) - session->frame_received, &size));
    session->frame_received = 0;
    bool has_greeted = TAKE_AND_RESET(session->has_greeted, true);
    if (!has_greeted && frame->kind == AGENT_FRAME_HELLO)
        session->resident_bytes = frame->value;
    else if (has_greeted && frame->kind == AGENT_FRAME_TRACE)
        session->trace_left = frame->value;
    else if (has_greeted && frame->kind == AGENT_FRAME_EXITING)
        session->is_exit_held = true;
    else if (has_greeted && frame->kind == AGENT_FRAME_END && frame->value == 0)
        session->has_ended = true;
    else
        return unexpected_frame(session, frame);
    return NULL;
}

struct error *agent_session_receive(struct agent_session *session, void *into, size_t capacity,
                                    size_t *size)
{
    *size = 0;
    agent_session_keep_alive(session);
    while (session->trace_left == 0 && !session->has_ended)
        TRY(receive_frame(session));
    if (!session->has_ended)
        TRY(receive_some(session, into, MIN(capacity, session->trace_left), size));
    session->trace_left -= *size;
    return NULL;
}

/* A long collection is silent, so the timeout counts only time in which the process uses no CPU. */
static struct error *await_bytes(struct agent_session *session)
{
    struct ipc_client *client = session->client;

    agent_session_keep_alive(session);
    TRY(ipc_check_silence(client, IPC_WHILE_WORKING, &session->heard_at));
    return loop_wait(client->loop, session->channel, POLLIN,
                     deadline_after(AGENT_HEARTBEAT_INTERVAL), &(bool){false});
}

static struct error *read_trace(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct agent_session *session = CONTAINER_OF(stream, struct agent_session, stream);
    struct error *error;

    TRY(observer_check(session->client->observer));
    while ((error = agent_session_receive(session, into, capacity, size)) == AGAIN)
        TRY(await_bytes(session));
    return ipc_await_death(session->client, error);
}

struct error *agent_session_open(struct agent_session *session, struct ipc_client *client,
                                 struct agent_request request)
{
    CLEANUP(agent_loader_deinit) struct agent_loader loader = {0};

    agent_begin_attach(&loader, client, request, NO_CONTINUATION);
    TRY(agent_loader_await(&loader));
    return agent_session_adopt(session, client, TAKE_FD(loader.channel));
}

struct error *agent_session_adopt(struct agent_session *session, struct ipc_client *client,
                                  int channel)
{
    int64_t now = clock_monotonic();
    struct error *error;

    *session = (struct agent_session){.stream.read = read_trace,
                                      .client = client,
                                      .channel = channel,
                                      .last_heartbeat = now - AGENT_HEARTBEAT_INTERVAL,
                                      .heard_at = now};
    while ((error = receive_frame(session)) == AGAIN)
        TRY(await_bytes(session));
    return ipc_await_death(client, error);
}

struct error *agent_session_command(struct agent_session *session, enum agent_command command)
{
    session->heard_at = clock_monotonic();
    return send_byte(session, command) ? NULL : hung_up(session);
}

void agent_session_deinit(struct agent_session *session)
{
    if (TAKE(session->client))
        close_fd(&session->channel);
}
