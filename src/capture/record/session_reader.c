#include "capture/record/session_reader.h"

#include <errno.h>

#include "base/clock.h"

/* A runtime that cannot be asked to stop is usually exiting, and then ends the session itself. */
#define EXIT_TIMEOUT (3 * SECOND)

enum {
    RECEIVE_SIZE = 256 << 10,
    FULL_SOCKET = 192 << 10,
    MAX_BACKLOG = 32 << 20,  /* beyond it, the target's own buffer takes the strain */
    TRACE_HEADER_SIZE = 102, /* opening a trace cannot be taken up again, so it waits for this */
};

static struct error *read_backlog(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct session_reader *reader = CONTAINER_OF(stream, struct session_reader, stream);

    return backlog_read(&reader->backlog, reader->session.has_ended, into, capacity, size);
}

static struct error *await_backlog(struct stream *stream, int64_t timeout, bool *ready)
{
    struct session_reader *reader = CONTAINER_OF(stream, struct session_reader, stream);

    *ready = backlog_size(&reader->backlog) > 0 || reader->session.has_ended;
    return *ready || clock_monotonic() - reader->heard_at >= timeout ? NULL : backlog_nothing_yet();
}

struct error *session_reader_start(struct session_reader *reader, struct ipc_client *client,
                                   const struct eventpipe_request *request,
                                   const struct source_options *options)
{
    *reader = (struct session_reader){
        .options = *options,
        .stream = {.read = read_backlog, .await = await_backlog},
        .input = {.stream = &reader->stream},
        .heard_at = clock_monotonic(),
    };
    return eventpipe_start(&reader->session, client, request);
}

void session_reader_deinit(struct session_reader *reader)
{
    source_destroy(TAKE(reader->source));
    input_deinit(&reader->input);
    backlog_deinit(&reader->backlog);
    error_destroy(TAKE(reader->stop_failure));
    eventpipe_session_deinit(&reader->session);
}

int session_reader_fd(const struct session_reader *reader)
{
    if (!session_reader_is_open(reader) || reader->session.has_ended ||
        backlog_size(&reader->backlog) >= MAX_BACKLOG)
        return -1;
    return reader->session.start.connection;
}

static struct error *check_silence(struct session_reader *reader)
{
    struct ipc_client *client = reader->session.client;
    int64_t silence = clock_monotonic() - reader->heard_at;

    if (reader->stop_failure)
        return silence > EXIT_TIMEOUT ? TAKE(reader->stop_failure) : NULL;
    if (!reader->session.is_stopping || silence <= client->timeout)
        return NULL;
    reader->heard_at = clock_monotonic();
    return ipc_has_worked(client) ? NULL : ipc_timed_out(client);
}

struct error *session_reader_receive(struct session_reader *reader)
{
    int fd = session_reader_fd(reader);
    void *room;

    if (fd < 0)
        return NULL;
    TRY_ALLOC(room = backlog_room(&reader->backlog, RECEIVE_SIZE));
    ssize_t size = read(fd, room, RECEIVE_SIZE);
    reader->was_full = size >= FULL_SOCKET;
    if (size < 0 && errno == EAGAIN)
        return check_silence(reader);
    if (size < 0 && errno != ECONNRESET)
        return error_os(errno, "cannot read its events");
    reader->backlog.bytes.size += (size_t)MAX(size, 0);
    reader->session.has_ended = size <= 0;
    reader->heard_at = clock_monotonic();
    return NULL;
}

struct error *session_reader_open(struct session_reader *reader)
{
    if (backlog_size(&reader->backlog) >= TRACE_HEADER_SIZE)
        return nettrace_open_tapped(&reader->input, &reader->options, reader->tap, &reader->source);
    reader->has_ended = reader->session.has_ended;
    return NULL;
}

struct error *session_reader_next(struct session_reader *reader, const struct event **event)
{
    *event = NULL;
    if (UNLIKELY(!reader->source))
        TRY(session_reader_open(reader));
    if (UNLIKELY(!reader->source))
        return NULL;

    struct error *error = source_next(reader->source, event);
    if (LIKELY(!error)) {
        reader->has_ended = !*event;
    } else if (error->errnum == EAGAIN) {
        error_destroy(TAKE(error));
        *event = NULL;
    }
    return error;
}

void session_reader_discard(struct session_reader *reader)
{
    backlog_discard(&reader->backlog);
}

void session_reader_stop(struct session_reader *reader)
{
    if (!session_reader_is_open(reader) || reader->session.is_stopping)
        return;
    reader->stop_failure = eventpipe_stop(&reader->session);
    reader->heard_at = clock_monotonic();
}
