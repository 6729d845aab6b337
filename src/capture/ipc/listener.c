#include "capture/ipc/listener.h"

#include <errno.h>

#include "base/clock.h"
#include "base/intern.h"
#include "capture/ipc/acceptor.h"
#include "capture/ipc/connection.h"
#include "capture/ipc/exchange.h"

#define ADVERTISE_MAGIC "ADVR_V1"
#define ACCEPT_PAUSE (100 * MILLISECOND)
#define PARTING_TIMEOUT SECOND

enum {
    MAX_CONNECTIONS = 4096,
    MAX_STRANGERS_CONNECTIONS = 16,
    MAX_STRANGERS = 4096, /* that are remembered as resumed; any more are left waiting */
    ACCEPTS_A_TURN = 32,
    MAX_ANCESTORS = 1024,
};

/* What a runtime sends first on each connection. */
struct advertisement {
    char magic[sizeof(ADVERTISE_MAGIC)];
    struct guid cookie;
    uint8_t pid_and_padding[10];
};

/* One that has not been taken for a command. */
struct connection {
    int fd;
    size_t received;
    struct advertisement advertisement;
    bool is_stranger;
    bool is_spent; /* on resuming its runtime */
};

struct ipc_listener {
    struct ipc_listener_options options;
    struct acceptor *acceptor;
    struct watcher watcher;
    int64_t paused_until; /* 0 while it accepts */
    pid_t ancestor;
    VEC(struct connection) connections; /* oldest first */
    struct interner cookies;            /* of the runtimes that it has met */
    VEC(bool) are_resumes_due;          /* by the cookie's number */
    size_t stranger_count;
};

static bool descends_from(pid_t pid, pid_t ancestor)
{
    struct process first, process;
    CLEANUP(error_cleanup) struct error *unseen = process_read(pid, &first);

    process = unseen ? (struct process){0} : first;
    for (unsigned steps = 0; steps < MAX_ANCESTORS && process.parent > 1; steps++) {
        if (process.parent == ancestor)
            return true;
        CLEANUP(error_cleanup) struct error *gone = process_read(process.parent, &process);

        /* Its orphans have a new parent by now, so the way up is a different one. */
        if (gone) {
            process = first;
            process_refresh(&process);
        }
    }
    return false;
}

/* Gives up the descriptor. */
static int release(struct ipc_listener *listener, struct connection *connection)
{
    size_t later = (size_t)(vec_last(&listener->connections) - connection);
    int fd = connection->fd;

    acceptor_forget(listener->acceptor, fd);
    memmove(connection, connection + 1, later * sizeof(*connection));
    listener->connections.count--;
    return fd;
}

static void make_room_for_stranger(struct ipc_listener *listener)
{
    struct connection *oldest = NULL;
    size_t count = 0;

    vec_for_each (connection, &listener->connections) {
        if (connection->is_stranger && count++ == 0)
            oldest = connection;
    }
    if (count >= MAX_STRANGERS_CONNECTIONS)
        close(release(listener, oldest));
}

/* Returns 0, or an errno. */
static int accept_one(struct ipc_listener *listener)
{
    if (listener->connections.count >= MAX_CONNECTIONS)
        return EMFILE;
    CLEANUP(close_fd) int fd = acceptor_take(listener->acceptor);
    if (fd < 0)
        return errno;

    struct connection new = {fd, .is_stranger =
                                     listener->ancestor &&
                                     !descends_from(connection_peer(fd), listener->ancestor)};
    if (new.is_stranger)
        make_room_for_stranger(listener);
    CLEANUP(error_cleanup) struct error *no_memory = vec_push(&listener->connections, new);
    if (no_memory)
        return ENOMEM;
    (void)TAKE_FD(fd);
    return 0;
}

/* Without descriptors or memory it pauses, and whoever connects waits in the backlog. */
static void accept_some(struct ipc_listener *listener)
{
    int errnum = 0;

    if (clock_monotonic() < listener->paused_until)
        return;
    for (int i = 0; i < ACCEPTS_A_TURN && !errnum; i++)
        errnum = accept_one(listener);
    bool pauses = errnum && errnum != EAGAIN;
    if (pauses || listener->paused_until)
        acceptor_pause(listener->acceptor, pauses);
    listener->paused_until = pauses ? deadline_after(ACCEPT_PAUSE) : 0;
}

static bool is_unused(const struct connection *connection)
{
    return connection->received == sizeof(connection->advertisement) && !connection->is_spent;
}

/* Reads what has come. False if the peer has left, has answered, or is no runtime. */
static bool hear(struct connection *connection)
{
    size_t missing = sizeof(connection->advertisement) - connection->received;
    char excess[64];

    if (missing == 0)
        return read(connection->fd, excess, sizeof(excess)) < 0 && errno == EAGAIN;
    ssize_t size =
        read(connection->fd, (char *)&connection->advertisement + connection->received, missing);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    connection->received += (size_t)size;
    return memcmp(connection->advertisement.magic, ADVERTISE_MAGIC,
                  MIN(connection->received, sizeof(ADVERTISE_MAGIC))) == 0;
}

static void take_in(struct ipc_listener *listener)
{
    accept_some(listener);
    for (size_t i = listener->connections.count; i-- > 0;) {
        if (!hear(&listener->connections.items[i]))
            close(release(listener, &listener->connections.items[i]));
    }
}

static struct error *meet(struct ipc_listener *listener, const struct connection *connection,
                          uint32_t *number)
{
    const struct ipc_listener_options *options = &listener->options;
    struct ipc_client client = options->client;

    client.listener = listener;
    client.cookie = connection->advertisement.cookie;
    ipc_client_identify(&client, connection->fd);
    TRY(vec_reserve(&listener->are_resumes_due, listener->are_resumes_due.count + 1));
    TRY(intern(&listener->cookies, &client.cookie, sizeof(client.cookie), number));
    listener->stranger_count += connection->is_stranger;
    return vec_push(&listener->are_resumes_due,
                    connection->is_stranger || !options->on_runtime ||
                        !options->on_runtime(options->context, &client));
}

static struct error *answer(struct ipc_listener *listener, struct connection *connection)
{
    const struct guid *cookie = &connection->advertisement.cookie;
    uint32_t number;

    if (!interner_find(&listener->cookies, cookie, sizeof(*cookie), &number)) {
        if (connection->is_stranger && listener->stranger_count >= MAX_STRANGERS)
            return NULL;
        TRY(meet(listener, connection, &number));
    }
    bool *is_resume_due = &listener->are_resumes_due.items[number];
    connection->is_spent = *is_resume_due;
    if (*is_resume_due)
        *is_resume_due = !ipc_send_now(connection->fd, IPC_RESUME_RUNTIME, NULL, 0);
    return NULL;
}

static void wake_at(struct ipc_listener *listener, int64_t deadline)
{
    int64_t latest = acceptor_deadline();

    watcher_start(&listener->watcher, listener->options.client.loop,
                  acceptor_fd(listener->acceptor), POLLIN, MIN(deadline, latest));
}

static void serve(struct watcher *watcher)
{
    struct ipc_listener *listener = CONTAINER_OF(watcher, struct ipc_listener, watcher);

    take_in(listener);
    wake_at(listener, listener->paused_until ?: NO_DEADLINE);
    vec_for_each (connection, &listener->connections) {
        if (is_unused(connection))
            notify_error(listener->options.client.observer, answer(listener, connection));
    }
}

struct error *ipc_listener_create(const char *path, const struct ipc_listener_options *options,
                                  struct ipc_listener **created)
{
    CLEANUP(ipc_listener_cleanup) struct ipc_listener *listener = malloc(sizeof(*listener));

    TRY_ALLOC(listener);
    *listener = (struct ipc_listener){*options, .watcher = {serve}};
    TRY(acceptor_create(path, &listener->acceptor));
    wake_at(listener, NO_DEADLINE);
    *created = TAKE(listener);
    return NULL;
}

static void finish_resuming(struct ipc_listener *listener)
{
    int64_t deadline = deadline_after(PARTING_TIMEOUT);

    for (size_t i = 0; i < listener->are_resumes_due.count; i++) {
        while (listener->are_resumes_due.items[i] && clock_monotonic() < deadline)
            error_destroy(loop_turn(listener->options.client.loop, deadline));
    }
}

void ipc_listener_cleanup(struct ipc_listener **variable)
{
    struct ipc_listener *listener = TAKE(*variable);

    if (!listener)
        return;
    listener->options.on_runtime = NULL;
    /* A launch's port passes to its supervisor, who resumes all. */
    if (!listener->ancestor)
        finish_resuming(listener);
    watcher_stop(&listener->watcher);
    acceptor_cleanup(&listener->acceptor);
    vec_for_each (connection, &listener->connections)
        close(connection->fd);
    vec_deinit(&listener->connections);
    vec_deinit(&listener->are_resumes_due);
    interner_deinit(&listener->cookies);
    free(listener);
}

void ipc_listener_restrict(struct ipc_listener *listener, pid_t ancestor)
{
    listener->ancestor = ancestor;
}

void ipc_listener_resume(const struct ipc_client *client)
{
    struct ipc_listener *listener = client->listener;
    uint32_t number;

    if (interner_find(&listener->cookies, &client->cookie, sizeof(client->cookie), &number))
        listener->are_resumes_due.items[number] = true;
    wake_at(listener, 0);
}

bool ipc_listener_take(const struct ipc_client *client, int *fd)
{
    struct ipc_listener *listener = client->listener;

    take_in(listener);
    wake_at(listener, 0); /* for whoever else that has brought */
    vec_for_each (connection, &listener->connections) {
        if (is_unused(connection) && !connection->is_stranger &&
            memcmp(&connection->advertisement.cookie, &client->cookie, sizeof(struct guid)) == 0) {
            *fd = release(listener, connection);
            return true;
        }
    }
    return false;
}

int ipc_listener_fd(const struct ipc_listener *listener)
{
    return acceptor_fd(listener->acceptor);
}
