/* The events of one EventPipe session, read without ever waiting. */
#pragma once

#include "capture/eventpipe/session.h"
#include "capture/record/backlog.h"
#include "formats/nettrace/reader.h"

/* Zero-initialised, it may be deinitialised. It must not be moved. */
struct session_reader {
    struct eventpipe_session session;
    struct source_options options;
    struct block_tap *tap; /* may be set before the first event is asked for */
    struct stream stream;  /* over the backlog */
    struct backlog backlog;
    struct input input;
    struct source *source; /* NULL until the trace's header has come */
    int64_t heard_at;      /* when bytes last came */
    bool was_full;         /* the socket, probably, at the last read */
    struct error *stop_failure;
    bool has_ended; /* and has given its last event */
};

MUST_USE struct error *session_reader_start(struct session_reader *reader,
                                            struct ipc_client *client,
                                            const struct eventpipe_request *request,
                                            const struct source_options *options);
void session_reader_deinit(struct session_reader *reader);

/* What to poll before session_reader_receive(); negative while it would take in nothing. */
int session_reader_fd(const struct session_reader *reader);

/* Fails if a session that was stopped neither ends nor shows a sign of work. */
MUST_USE struct error *session_reader_receive(struct session_reader *reader);

/* Sets `source`, if the header has been received. Asking for an event does so too. */
MUST_USE struct error *session_reader_open(struct session_reader *reader);

/* NULL at the end, or if the next event has not been received. */
MUST_USE struct error *session_reader_next(struct session_reader *reader,
                                           const struct event **event);

/* Throws away what has been received, for a session whose events are of no use. */
void session_reader_discard(struct session_reader *reader);

void session_reader_stop(struct session_reader *reader);

static inline bool session_reader_is_open(const struct session_reader *reader)
{
    return reader->session.client;
}
