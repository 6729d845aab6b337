#include "capture/eventpipe/session.h"

#include <assert.h>
#include <errno.h>

#include "base/clock.h"
#include "capture/eventpipe/session_cleanup.h"
#include "capture/ipc/connection.h"

/* A runtime sends each block in a dozen pieces, and waking for each costs more than reading it. */
#define PAUSE (3 * MILLISECOND)
#define LONG_PAUSE (50 * MILLISECOND)

/* A runtime that cannot be asked to stop is usually exiting, and then ends the session itself. */
#define EXIT_TIMEOUT (3 * SECOND)

enum {
    RECEIVE_SIZE = 256 << 10,
    MAX_BACKLOG = 32 << 20, /* beyond it, the target's own buffer takes the strain */
    MAX_WHOLE_BACKLOG = 1 << 30,
};

static void end(struct eventpipe_session *session, struct error *failure)
{
    session->has_ended = true;
    session->failure = failure;
    watcher_stop(&session->watcher);
    if (!failure)
        cleanup_cancel(&session->cleanup);
    if (session->ended.call)
        session->ended.call(session->ended.context, NULL);
}

static void await_bytes(struct eventpipe_session *session)
{
    watcher_start(&session->watcher, session->client->loop, session->start.connection, POLLIN,
                  session->is_stopping ? deadline_after(IPC_CHECK_INTERVAL) : NO_DEADLINE);
}

static struct error *write_stop(struct ipc_exchange *exchange, struct buffer *payload)
{
    buffer_u64(payload, CONTAINER_OF(exchange, struct eventpipe_session, stop)->id);
    return NULL;
}

/* It does not wait for the next turn, before which the caller may have long work to do. */
static void begin_stop(struct eventpipe_session *session)
{
    int64_t delay = first_collection_delay(session->first_collection);

    session->stop_asked_at = deadline_after(delay);
    ipc_exchange_deinit(&session->stop);
    ipc_begin(&session->stop, session->client,
              (struct ipc_request){IPC_STOP_TRACING, IPC_WHILE_WORKING, write_stop},
              NO_CONTINUATION);
    if (delay > 0)
        error_destroy(ipc_repeat(&session->stop, delay));
    else
        ipc_advance(&session->stop);
}

/*
 * A runtime that is held by another tool's request is neither idle nor silent, since its events
 * keep coming. Only a stream that waits is for a heap walk, which itself keeps the stop waiting.
 */
static bool is_stop_ignored(const struct eventpipe_session *session)
{
    return session->never_waits && session->stop.was_sent &&
           clock_monotonic() - session->stop_asked_at >= session->client->timeout &&
           connection_is_unread(session->stop.connection);
}

static struct error *check_stopping(struct eventpipe_session *session)
{
    struct ipc_exchange *stop = &session->stop;

    if (is_stop_ignored(session))
        return ipc_timed_out(session->client);
    if (!stop->outcome || stop->was_sent)
        return ipc_check_silence(session->client, IPC_WHILE_WORKING, &session->heard_at);
    if (clock_monotonic() - session->heard_at > EXIT_TIMEOUT)
        return TAKE(stop->outcome);
    /* A process that was stopped may have been continued. */
    if (error_is(stop->outcome, ERROR_TIMEOUT) && !ipc_is_stopped(session->client))
        begin_stop(session);
    return NULL;
}

/* Gives how much it has read. With nothing, the session has ended or is waiting for more. */
static size_t receive(struct eventpipe_session *session, void *into, size_t capacity)
{
    ssize_t size = read(session->start.connection, into, capacity);
    struct error *failure = NULL;

    if (size > 0) {
        session->bytes_read += (size_t)size;
        session->heard_at = clock_monotonic();
        return (size_t)size;
    }
    if (size == 0 || errno == ECONNRESET)
        end(session, NULL);
    else if (errno != EAGAIN)
        end(session, error_os(errno, "cannot read from %s", session->client->label));
    else if (session->is_stopping && (failure = check_stopping(session)))
        end(session, failure);
    else
        await_bytes(session);
    return 0;
}

/* Pauses end together, so many sessions cost no more wakings than one. */
static void pause_for(struct eventpipe_session *session, int64_t pause)
{
    timer_start(&session->watcher, session->client->loop,
                pause > 0 ? (clock_monotonic() / pause + 1) * pause : 0);
}

static void fill_backlog(struct watcher *watcher)
{
    struct eventpipe_session *session = CONTAINER_OF(watcher, struct eventpipe_session, watcher);
    bool is_idle = session->discards && !session->is_stopping;
    size_t size, held = backlog_size(&session->backlog);
    void *room;

    if (session->is_awaited)
        return;
    if (session->is_read_late && held >= MAX_WHOLE_BACKLOG) {
        end(session, error_of_kind(ERROR_LIMIT, "its rundown is larger than 1 GB"));
    } else if (!session->is_read_late && held >= MAX(MAX_BACKLOG, session->backlog_limit)) {
        session->heard_at = clock_monotonic();
        pause_for(session, PAUSE);
    } else if (!(room = backlog_room(&session->backlog, RECEIVE_SIZE))) {
        end(session, error_no_memory());
    } else if ((size = receive(session, room, RECEIVE_SIZE)) > 0) {
        session->backlog.bytes.size += session->discards ? 0 : size;
        if (size >= connection_full_size)
            session->pressed_until = session->heard_at + MILLISECOND;
        if (session->heard_at < session->pressed_until || (session->discards && !is_idle))
            await_bytes(session);
        else
            pause_for(session, is_idle || session->is_unhurried ? LONG_PAUSE : PAUSE);
    }
}

void eventpipe_stop(struct eventpipe_session *session)
{
    assert(session->id);
    if (session->is_stopping || session->has_ended)
        return;
    session->is_stopping = true;
    session->heard_at = clock_monotonic();
    error_destroy(session_cleanup_update(session));
    begin_stop(session);
    await_bytes(session);
}

static struct error *stop_if_due(struct eventpipe_session *session)
{
    if (clock_monotonic() >= session->stop_at)
        eventpipe_stop(session);
    return observer_check(session->client->observer);
}

static struct error *take_turn(struct eventpipe_session *session, int64_t deadline)
{
    await_bytes(session);
    session->is_awaited = true;
    struct error *error = loop_turn(
        session->client->loop, session->is_stopping ? deadline : MIN(deadline, session->stop_at));
    session->is_awaited = false;
    if (!session->watcher.is_started)
        pause_for(session, 0);
    return error;
}

static struct error *await_stream(struct stream *stream, int64_t timeout, bool *is_ready)
{
    struct eventpipe_session *session = CONTAINER_OF(stream, struct eventpipe_session, stream);
    int64_t deadline = session->heard_at + timeout;

    *is_ready = backlog_size(&session->backlog) > 0 || session->has_ended;
    if (session->never_waits)
        return *is_ready || clock_monotonic() >= deadline ? NULL : AGAIN;
    while (!*is_ready) {
        TRY(stop_if_due(session) ?: take_turn(session, deadline));
        *is_ready = poll(&(struct pollfd){session->start.connection, POLLIN}, 1, 0) > 0;
        if (clock_monotonic() >= deadline)
            break;
    }
    return NULL;
}

static struct error *read_stream(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct eventpipe_session *session = CONTAINER_OF(stream, struct eventpipe_session, stream);

    while (!session->never_waits && backlog_size(&session->backlog) == 0 && !session->has_ended) {
        TRY(stop_if_due(session));
        if ((*size = receive(session, into, capacity)) > 0)
            return NULL;
        TRY(session->has_ended ? NULL : take_turn(session, NO_DEADLINE));
    }
    TRY(backlog_read(&session->backlog, session->has_ended, into, capacity, size));
    return *size == 0 ? TAKE(session->failure) : NULL;
}

static unsigned version_of(const struct ipc_exchange *start)
{
    return start->request.command - IPC_COLLECT_TRACING + COLLECT_OLDEST;
}

static struct error *write_start(struct ipc_exchange *start, struct buffer *payload)
{
    struct eventpipe_session *session = CONTAINER_OF(start, struct eventpipe_session, start);
    struct eventpipe_request request = session->request;

    /* No session blocks unless the cleanup helper is sure to have a socket on which to stop it. */
    request.blocking &= version_of(start) >= COLLECT_BLOCKING && start->client->has_socket;
    session->blocks = request.blocking;
    session->first_collection = first_collection_of(&request);
    eventpipe_encode(&request, version_of(start), payload);
    return session_cleanup_update(session);
}

struct error *eventpipe_used_up(const struct ipc_client *client)
{
    return error_hint(error_refused("%s refused to start a session, as it does when all of its 64 "
                                    "are in use",
                                    client->label),
                      "End those of other tools. One whose tool has died stays until it next has "
                      "an event to send, or until the process is restarted.");
}

/* The reply stays on the connection until the helper has the id, so it has one or the other. */
static struct error *read_start(struct ipc_exchange *start)
{
    struct eventpipe_session *session = CONTAINER_OF(start, struct eventpipe_session, start);
    struct cursor reply = cursor_over(start->reply.data, start->reply.size);

    if (start->refusal) {
        cleanup_cancel(&session->cleanup);
        if (start->refusal == HRESULT_FAILED)
            return eventpipe_used_up(start->client);
        if (start->refusal != HRESULT_UNKNOWN_COMMAND ||
            version_of(start) <= MAX(session->request.oldest_version, COLLECT_OLDEST))
            return ipc_check(start, "start a session");
        start->request.command--;
        return ipc_repeat(start, 0);
    }
    if (!(session->id = cursor_u64(&reply)))
        return error_new("%s has given its session no id", start->client->label);
    start->client->newest_collect = version_of(start);
    session->first_collection = first_collection_of(&session->request);
    TRY(session_cleanup_update(session));
    if (read(start->connection, start->message.data, start->message.size) < 0)
        return error_os(errno, "cannot read from %s", start->client->label);
    session->heard_at = clock_monotonic();
    pause_for(session, 0);
    return NULL;
}

void eventpipe_begin(struct eventpipe_session *session, struct ipc_client *client,
                     const struct eventpipe_request *request, struct continuation then)
{
    unsigned version = MAX(client->newest_collect ?: COLLECT_NEWEST, request->oldest_version);

    *session = (struct eventpipe_session){
        .stream = {.read = read_stream, .await = await_stream},
        .stop_at = NO_DEADLINE,
        .client = client,
        .request = *request,
        .watcher = {fill_backlog},
    };
    ipc_begin(&session->start, client,
              (struct ipc_request){IPC_COLLECT_TRACING + version - COLLECT_OLDEST,
                                   IPC_WHILE_WORKING, write_start, read_start, .only_peeks = true},
              then);
}

struct error *eventpipe_start(struct eventpipe_session *session, struct ipc_client *client,
                              const struct eventpipe_request *request)
{
    eventpipe_begin(session, client, request, NO_CONTINUATION);
    return ipc_await(&session->start);
}

struct error *eventpipe_finish(struct eventpipe_session *session)
{
    struct loop *loop = session->client->loop;

    session->discards = true;
    eventpipe_stop(session);
    while (!session->has_ended)
        TRY(observer_check(loop->observer) ?: loop_turn(loop, NO_DEADLINE));
    return TAKE(session->failure);
}

void eventpipe_hand_over(struct eventpipe_session *session)
{
    cleanup_hand_over(&session->cleanup);
    watcher_stop(&session->watcher);
    ipc_exchange_deinit(&session->start);
    ipc_exchange_deinit(&session->stop);
    backlog_deinit(&session->backlog);
    error_destroy(session->failure);
    *session = (struct eventpipe_session){0};
}

void eventpipe_session_deinit(struct eventpipe_session *session)
{
    if (session->cleanup.cleanup && session->id && !session->stop.was_sent)
        begin_stop(session);
    /* The helper would wait for the runtime to obey, and we for the helper. */
    if (session->stop.was_sent && !session->blocks)
        cleanup_cancel(&session->cleanup);
    eventpipe_hand_over(session);
}
