#include "capture/eventpipe/session.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/eventpipe/stand_in.h"

/* How long a session that is being abandoned waits for a connection on which to stop it. */
#define PARTING_TIMEOUT SECOND

struct error *eventpipe_stop(struct eventpipe_session *session)
{
    if (session->is_stopping || session->has_ended)
        return NULL;
    session->is_stopping = true;
    buffer_u64(&session->stop.request, session->id);
    return ipc_send(session->client, IPC_STOP_TRACING, &session->stop);
}

struct error *eventpipe_stop_if_open(struct eventpipe_session *session)
{
    struct pollfd connection = {.fd = session->start.connection, .events = POLLRDHUP};
    struct error *error = eventpipe_stop(session);

    if (error && poll(&connection, 1, 0) > 0)
        error_destroy(TAKE(error));
    return error;
}

static struct error *stop_if_due(struct eventpipe_session *session)
{
    TRY(observer_check(session->client->observer));
    return clock_monotonic() >= session->stop_at ? eventpipe_stop_if_open(session) : NULL;
}

static struct error *await_session(struct stream *stream, int64_t timeout, bool *ready)
{
    struct eventpipe_session *session = CONTAINER_OF(stream, struct eventpipe_session, stream);
    int64_t deadline = deadline_after(timeout);

    for (;;) {
        TRY(stop_if_due(session));
        TRY(observer_wait(session->client->observer, session->start.connection, POLLIN,
                          session->is_stopping ? deadline : MIN(deadline, session->stop_at),
                          ready));
        if (*ready || clock_monotonic() >= deadline)
            return NULL;
    }
}

static struct error *read_session(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct eventpipe_session *session = CONTAINER_OF(stream, struct eventpipe_session, stream);

    for (bool ready;;) {
        TRY(stop_if_due(session));
        ssize_t received = read(session->start.connection, into, capacity);
        if (received >= 0 || errno == ECONNRESET) {
            *size = (size_t)MAX(received, 0);
            session->bytes_read += *size;
            session->has_ended = *size == 0;
            return NULL;
        }
        if (errno != EAGAIN)
            return error_os(errno, "cannot read from %s", session->client->label);
        TRY(session->is_stopping
                ? ipc_wait(session->client, session->start.connection, IPC_WHILE_WORKING)
                : await_session(stream, SECOND, &ready));
    }
}

static struct error *ask_to_start(struct eventpipe_session *session,
                                  struct eventpipe_request request)
{
    struct ipc_client *client = session->client;
    struct ipc_exchange *start = &session->start;

    /* No session blocks without a stand-in, who needs a socket to connect to. */
    request.blocking &= session->version >= COLLECT_BLOCKING && client->has_socket;
    buffer_clear(&start->request);
    eventpipe_encode(&request, session->version, &start->request);

    deputy_dismiss(&session->stand_in);
    close_fd(&start->connection);
    TRY(ipc_connect(client, &start->connection));
    start->is_connected = true;
    if (request.blocking)
        TRY(stand_in_appoint(session));
    return ipc_call(client, IPC_COLLECT_TRACING + session->version - COLLECT_OLDEST,
                    IPC_WHILE_WORKING, start);
}

struct error *eventpipe_start(struct eventpipe_session *session, struct ipc_client *client,
                              const struct eventpipe_request *request)
{
    struct ipc_exchange *start = &session->start;
    unsigned oldest = MAX(request->oldest_version, COLLECT_OLDEST);

    *session = (struct eventpipe_session){
        .stream = {.read = read_session, .await = await_session},
        .stop_at = NO_DEADLINE,
        .client = client,
        .start = IPC_EXCHANGE,
        .stop = IPC_EXCHANGE,
        .version = MAX(client->newest_collect ?: COLLECT_NEWEST, oldest),
    };
    for (;; session->version--) {
        TRY(ask_to_start(session, *request));
        if (start->refusal != HRESULT_UNKNOWN_COMMAND || session->version == oldest)
            break;
    }
    if (start->refusal == HRESULT_FAILED)
        return error_hint(ipc_check(client, start, "start a session"),
                          "A runtime holds at most 64 sessions. End those of other tools.");
    TRY(ipc_check(client, start, "start a session"));

    struct cursor reply = cursor_over(start->reply.data, start->reply.size);
    session->id = cursor_u64(&reply);
    client->newest_collect = session->version;
    TRY(cursor_check(&reply, "the runtime's reply"));
    return session->stand_in.pid ? stand_in_appoint(session) : NULL;
}

struct error *eventpipe_finish(struct eventpipe_session *session)
{
    char discarded[16 * KB];
    size_t size;

    TRY(eventpipe_stop_if_open(session));
    while (!session->has_ended)
        TRY(read_session(&session->stream, discarded, sizeof(discarded), &size));
    return NULL;
}

void eventpipe_session_deinit(struct eventpipe_session *session)
{
    if (!session->client)
        return;

    /* A runtime notices that we have left only when it next has something to send. */
    if (session->id && !session->has_ended && !session->stand_in.pid) {
        struct ipc_client parting = *session->client;
        parting.observer = NULL;
        parting.timeout = PARTING_TIMEOUT;
        session->client = &parting;
        error_destroy(eventpipe_stop(session));
    }
    if (session->has_ended)
        deputy_dismiss(&session->stand_in);
    deputy_hand_over(&session->stand_in);
    ipc_exchange_deinit(&session->start);
    ipc_exchange_deinit(&session->stop);
    session->client = NULL;
}
