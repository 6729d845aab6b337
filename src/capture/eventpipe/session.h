/* An EventPipe session in a runtime, and the nettrace bytes that it sends. */
#pragma once

#include "base/input.h"
#include "capture/eventpipe/request.h"
#include "capture/ipc/message.h"
#include "capture/process/deputy.h"

/* Zero-initialised, it may be deinitialised. It must not be moved. */
struct eventpipe_session {
    /*
     * Lend it to an input; destroying it does nothing. It ends when the session has stopped and
     * sent its rundown, or the process has died. Until it is stopped, silence is no error.
     */
    struct stream stream;

    /* Once it has started, this may be set at any time. */
    int64_t stop_at; /* reading stops the session when clock_monotonic() gets here */

    struct ipc_client *client;
    struct ipc_exchange start; /* its connection carries the bytes, and may be polled */
    struct ipc_exchange stop;
    struct deputy stand_in; /* who reads in our place, if the session blocks and we leave */
    unsigned version;       /* of the CollectTracing that the runtime accepted */
    uint64_t id;
    uint64_t bytes_read;
    bool is_stopping;
    bool has_ended;
};

/*
 * Uses the newest command that the runtime accepts. The runtime may first do what the keywords
 * ask for, such as a heap walk, and gets as long for that as it keeps working.
 */
MUST_USE struct error *eventpipe_start(struct eventpipe_session *session, struct ipc_client *client,
                                       const struct eventpipe_request *request);

/* Whether a session may block, as far as the client's earlier sessions have shown. */
static inline bool eventpipe_can_block(const struct ipc_client *client)
{
    return client->newest_collect >= COLLECT_BLOCKING && client->has_socket;
}

/* Asks the runtime to stop, once, without waiting: it cannot until the stream has been read. */
MUST_USE struct error *eventpipe_stop(struct eventpipe_session *session);

/* The same, but it fails only if the stream will not end: that of an exiting process does. */
MUST_USE struct error *eventpipe_stop_if_open(struct eventpipe_session *session);

/* Stops the session, and discards all that it still sends. */
MUST_USE struct error *eventpipe_finish(struct eventpipe_session *session);

/* Hangs up, and sees to it that the session does not stay behind in the process. */
void eventpipe_session_deinit(struct eventpipe_session *session);
