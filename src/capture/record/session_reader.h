/* The events of one EventPipe session, read without ever waiting. */
#pragma once

#include "capture/eventpipe/session.h"
#include "formats/nettrace/reader.h"

/* The runtime sends every 100 ms. After a longer silence it is taken to be at most this late. */
#define QUIET_TIME (300 * MILLISECOND)
#define GREATEST_DELAY SECOND

/* Zero-initialised, it may be deinitialised. */
struct session_reader {
    struct eventpipe_session session;
    struct source_options options;
    struct block_tap *tap; /* may be set before the first event is asked for */
    struct input input;
    struct source *source; /* NULL until the trace's header has come */
};

/* As eventpipe_begin(). */
void session_reader_begin(struct session_reader *reader, struct ipc_client *client,
                          const struct eventpipe_request *request,
                          const struct source_options *options, struct continuation then);
void session_reader_deinit(struct session_reader *reader);

/* Gives AGAIN until the header has come. It leaves `source` NULL if that never will. */
MUST_USE struct error *session_reader_open(struct session_reader *reader);

/* The event is NULL at the end. If the next has not been received, this gives AGAIN. */
static inline MUST_USE struct error *session_reader_next(struct session_reader *reader,
                                                         const struct event **event)
{
    *event = NULL;
    if (UNLIKELY(!reader->source))
        TRY(session_reader_open(reader));
    return LIKELY(reader->source) ? source_next(reader->source, event) : NULL;
}
