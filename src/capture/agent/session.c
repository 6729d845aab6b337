#include "capture/agent/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "capture/agent/load.h"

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

/* A long collection is silent, so the timeout counts only time in which the process uses no CPU. */
static struct error *await_bytes(struct agent_session *session)
{
    struct ipc_client *client = session->client;
    int64_t deadline = deadline_after(client->timeout);

    for (;;) {
        bool ready;
        TRY(observer_wait(client->observer, session->channel, POLLIN,
                          deadline_after(AGENT_HEARTBEAT_INTERVAL), &ready));
        if (ready)
            return NULL;
        agent_session_keep_alive(session);
        if (ipc_has_worked(client))
            deadline = deadline_after(client->timeout);
        else if (clock_monotonic() >= deadline)
            return ipc_timed_out(client);
    }
}

static struct error *receive_some(struct agent_session *session, void *into, size_t capacity,
                                  size_t *size)
{
    TRY(observer_check(session->client->observer));
    agent_session_keep_alive(session);
    for (;;) {
        ssize_t received = read(session->channel, into, capacity);
        *size = (size_t)MAX(received, 0);
        if (received > 0)
            return NULL;
        if (received == 0 || errno != EAGAIN)
            return hung_up(session);
        TRY(await_bytes(session));
    }
}

static struct error *receive_frame(struct agent_session *session, struct agent_frame *frame)
{
    for (size_t done = 0, size; done < sizeof(*frame); done += size)
        TRY(receive_some(session, (char *)frame + done, sizeof(*frame) - done, &size));
    return NULL;
}

static struct error *unexpected_frame(const struct agent_session *session,
                                      const struct agent_frame *frame)
{
    const char *label = session->client->label;

    if (frame->kind != AGENT_FRAME_END)
        return error_new("%s sent something that is not from the agent", label);
    TRY(agent_explain(session->client, (uint32_t)frame->value));
    return error_hint(error_new("the runtime of %s refused a request of the agent (0x%08" PRIx64
                                ")",
                                label, frame->value),
                      "It may be starting or shutting down. If it is still running, try again.");
}

static struct error *read_trace(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct agent_session *session = CONTAINER_OF(stream, struct agent_session, stream);

    *size = 0;
    while (session->trace_left == 0 && !session->has_ended) {
        struct agent_frame frame;
        TRY(receive_frame(session, &frame));
        if (frame.kind == AGENT_FRAME_TRACE)
            session->trace_left = frame.value;
        else if (frame.kind == AGENT_FRAME_END && frame.value == 0)
            session->has_ended = true;
        else
            return unexpected_frame(session, &frame);
    }
    if (!session->has_ended)
        TRY(receive_some(session, into, MIN(capacity, session->trace_left), size));
    session->trace_left -= *size;
    return NULL;
}

struct error *agent_session_open(struct agent_session *session, struct ipc_client *client,
                                 struct agent_request request)
{
    int channel;

    TRY(agent_load(client, &request, &channel));
    return agent_session_adopt(session, client, channel);
}

struct error *agent_session_adopt(struct agent_session *session, struct ipc_client *client,
                                  int channel)
{
    struct agent_frame hello;

    *session =
        (struct agent_session){.stream.read = read_trace, .client = client, .channel = channel};
    session->last_heartbeat = clock_monotonic() - AGENT_HEARTBEAT_INTERVAL;
    TRY(receive_frame(session, &hello));
    if (hello.kind != AGENT_FRAME_HELLO)
        return unexpected_frame(session, &hello);
    session->resident_bytes = hello.value;
    return NULL;
}

struct error *agent_session_command(struct agent_session *session, enum agent_command command)
{
    return send_byte(session, command) ? NULL : hung_up(session);
}

void agent_session_deinit(struct agent_session *session)
{
    if (TAKE(session->client))
        close_fd(&session->channel);
}
