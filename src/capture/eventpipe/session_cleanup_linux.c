#include "capture/eventpipe/session_cleanup.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "capture/ipc/unix_socket.h"
#include "capture/process/socket.h"

/* Of the order's descriptors. */
enum {
    CONNECTION,
    SOCKET_FILE,
    COMMAND
};

enum {
    TIME_TO_EXIT_MS = 50,
    RETRY_INTERVAL_MS = 100,
    STALLED_CHECKS = 10,
};

/* An id is the address of its session, so no session has this one. */
#define NO_SESSION 1

struct known_session {
    struct process process;
    uint64_t id; /* 0 while the reply is still on the connection */
    struct first_collection first_collection;
    pid_t reader;
    bool is_stopping;
    int unread_bytes; /* at the last check */
    unsigned stalled_checks;
};

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, timeout_ms) > 0;
}

/* A runtime that came to our listener has a socket of its own too. Returns 0, or an errno. */
static int ask_to_stop(struct cleanup_order *order, uint64_t id)
{
    const struct known_session *known = order->data;
    int *fds = order->fds;

    if (fds[SOCKET_FILE] < 0)
        error_destroy(process_find_socket(&known->process, &fds[SOCKET_FILE]));
    close_fd(&fds[COMMAND]);
    int errnum = unix_connect(fds[SOCKET_FILE], &fds[COMMAND]);
    if (!errnum)
        ipc_send_now(fds[COMMAND], IPC_STOP_TRACING, &id, sizeof(id));
    return errnum;
}

/* False at the end of the stream. */
static bool discard_some(int connection)
{
    char discarded[64 * KB];

    return read(connection, discarded, sizeof(discarded)) > 0;
}

static uint64_t read_id(int connection)
{
    char reply[IPC_HEADER_SIZE + sizeof(uint64_t)];

    /* If the request was never sent, the runtime must not wait for it. */
    shutdown(connection, SHUT_WR);
    if (!is_readable(connection, -1) || read(connection, reply, sizeof(reply)) != sizeof(reply))
        return 0;
    return load_u64(reply + IPC_HEADER_SIZE);
}

static void stop_and_drain(struct cleanup_order *order)
{
    struct known_session *known = order->data;
    int connection = order->fds[CONNECTION];
    int64_t waited_from = clock_monotonic();
    uint64_t id = known->id ?: read_id(connection);

    known->first_collection.until += clock_monotonic() - waited_from;
    /* Once a session has ended, its id may pass to another tool's. */
    do {
        if (!id || poll(&(struct pollfd){connection, POLLRDHUP}, 1, TIME_TO_EXIT_MS) > 0)
            return;
    } while (first_collection_delay(known->first_collection) > 0 &&
             (!is_readable(connection, 0) || discard_some(connection)));
    for (int errnum; (errnum = ask_to_stop(order, id));) {
        if (errnum != EAGAIN ||
            (is_readable(connection, RETRY_INTERVAL_MS) && !discard_some(connection)))
            return;
    }
    struct pollfd watched[] = {{connection, POLLIN}, {order->fds[COMMAND], POLLIN}};
    while (poll(watched, ARRAY_SIZE(watched), -1) > 0 && !watched[1].revents &&
           discard_some(connection))
        continue;
}

static bool is_stopped(pid_t pid)
{
    struct process process;
    CLEANUP(error_cleanup) struct error *unseen = process_read(pid, &process);

    return !unseen && (process.state == 'T' || process.state == 't');
}

/*
 * A runtime that exits first sends all that it has, under EventPipe's lock, and so would wait for a
 * clrlens that is stopped or cannot write. Stopping a session that does not exist takes only that
 * lock. So if nothing is read and that gets no answer, the connection is cut.
 */
static void cut_if_awaited(struct cleanup_order *order)
{
    struct known_session *known = order->data;
    int *fds = order->fds, unread_bytes = 0;

    ioctl(fds[CONNECTION], FIONREAD, &unread_bytes);
    bool is_stalled = TAKE_AND_RESET(known->unread_bytes, unread_bytes) == unread_bytes &&
                      unread_bytes > 0 && (!known->is_stopping || is_stopped(known->reader));
    if (!is_stalled || is_readable(fds[COMMAND], 0) || is_stopped(known->process.pid)) {
        close_fd(&fds[COMMAND]);
        known->stalled_checks = 0;
    } else if ((fds[COMMAND] >= 0 || ask_to_stop(order, NO_SESSION) == ECONNREFUSED) &&
               ++known->stalled_checks == STALLED_CHECKS) {
        shutdown(fds[CONNECTION], SHUT_RDWR);
    }
}

struct error *session_cleanup_update(struct eventpipe_session *session)
{
    const struct ipc_client *client = session->client;
    struct known_session known = {client->process, session->id, session->first_collection, getpid(),
                                  session->is_stopping};
    const struct cleanup_order order = {
        .perform = stop_and_drain,
        .fds = {session->start.connection, client->socket_file},
        .fd_count = client->has_socket ? 2 : 1,
        .data = &known,
        .size = sizeof(known),
        .check = session->blocks ? NULL : cut_if_awaited,
    };

    return cleanup_set(client->cleanup, &session->cleanup, &order);
}
