/*
 * An EventPipe session in a runtime, and the nettrace bytes that it sends. Once it has started, the
 * loop receives them whoever waits for what: an exiting runtime does nothing else until they are
 * read.
 */
#pragma once

#include "base/input.h"
#include "capture/backlog.h"
#include "capture/eventpipe/first_collection.h"
#include "capture/ipc/exchange.h"

/* Zero-initialised, it may be deinitialised. */
struct eventpipe_session {
    /*
     * Lend it to an input; destroying it does nothing. It ends when the session has stopped and
     * sent its rundown, or the process has died. Until it is stopped, silence is no error.
     */
    struct stream stream;

    /* Once it has begun, these may be set at any time. */
    bool never_waits;          /* the stream gives AGAIN instead */
    bool discards;             /* all that it receives */
    bool is_unhurried;         /* what it receives may wait, for the sake of fewer wakings */
    bool is_read_late;         /* only after its end, so the backlog must take it all */
    uint64_t backlog_limit;    /* otherwise, if it is to take more than the usual 32 MB */
    int64_t stop_at;           /* a stream that waits stops the session at this time */
    struct continuation ended; /* is told, with no error, when nothing more will be received */

    struct ipc_client *client;
    struct eventpipe_request request;
    struct ipc_exchange start; /* its connection carries the bytes */
    struct ipc_exchange stop;
    struct cleanup_task cleanup;
    struct watcher watcher;
    struct backlog backlog;
    struct error *failure; /* the stream gives it after the backlog */
    uint64_t id;
    struct first_collection first_collection; /* of its Meters, which a stop keeps clear of */
    uint64_t bytes_read;
    int64_t heard_at;
    int64_t stop_asked_at;
    int64_t pressed_until; /* the socket was full lately, so until then it makes no pause */
    bool blocks;
    bool is_awaited; /* by a read of the stream, which takes the bytes itself */
    bool is_stopping;
    bool has_ended;
};

/*
 * Uses the newest command that the runtime accepts, and borrows the providers until then. The
 * runtime may first do what the keywords ask for, such as a heap walk, and gets as long for that as
 * it keeps working.
 */
void eventpipe_begin(struct eventpipe_session *session, struct ipc_client *client,
                     const struct eventpipe_request *request, struct continuation then);

/* The same, and waits. */
MUST_USE struct error *eventpipe_start(struct eventpipe_session *session, struct ipc_client *client,
                                       const struct eventpipe_request *request);

/* The error for a runtime that has no session left to give. */
MUST_USE struct error *eventpipe_used_up(const struct ipc_client *client);

/* Whether a session may block, as far as the client's earlier sessions have shown. */
static inline bool eventpipe_can_block(const struct ipc_client *client)
{
    return client->newest_collect >= COLLECT_BLOCKING && client->has_socket;
}

/* Asks the runtime to stop, once. If the stream does not end after all, it fails. */
void eventpipe_stop(struct eventpipe_session *session);

/* Stops the session, and waits for its end, discarding all that it still sends. */
MUST_USE struct error *eventpipe_finish(struct eventpipe_session *session);

/* Hangs up, and sees to it that the session does not stay behind in the process. */
void eventpipe_session_deinit(struct eventpipe_session *session);

/* The same for a process that may be exiting, and then is best asked nothing. */
void eventpipe_hand_over(struct eventpipe_session *session);
