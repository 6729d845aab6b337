#include "capture/ipc/listener.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/intern.h"
#include "capture/ipc/unix_socket.h"

#define ADVERTISE_MAGIC "ADVR_V1"
#define LIFE_CHECK_INTERVAL (100 * MILLISECOND)

/* What a runtime sends first on each connection. */
struct advertisement {
    char magic[sizeof(ADVERTISE_MAGIC)];
    struct guid cookie;
    uint8_t pid_and_padding[10];
};

/* A connection that has not carried its command yet. */
struct caller {
    int fd;
    size_t received;
    struct advertisement advertisement;
};

struct ipc_listener {
    char *path; /* NULL until the file is ours */
    int socket;
    int epoll; /* over the socket and the callers */
    VEC(struct caller) callers;
    struct interner cookies; /* of the runtimes already accepted */
};

static struct error *watch(const struct ipc_listener *listener, int fd)
{
    if (epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) < 0)
        return error_os(errno, "cannot watch a socket");
    return NULL;
}

struct error *ipc_listener_create(const char *path, struct ipc_listener **created)
{
    CLEANUP(ipc_listener_cleanup) struct ipc_listener *listener = calloc(1, sizeof(*listener));

    TRY_ALLOC(listener);
    listener->socket = -1;
    listener->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (listener->epoll < 0)
        return error_os(errno, "cannot create an epoll instance");
    if (unix_probe(path) == ECONNREFUSED)
        unlink(path);
    int errnum = unix_listen(path, &listener->socket);
    if (errnum == EADDRINUSE)
        return error_hint(error_new("cannot listen on %s: something is there already", path),
                          "Choose another path. If a runtime listens there, use PATH,connect.");
    if (errnum)
        return error_os(errnum, "cannot listen on %s", path);
    TRY_ALLOC(listener->path = strdup(path));
    TRY(watch(listener, listener->socket));
    *created = TAKE(listener);
    return NULL;
}

void ipc_listener_cleanup(struct ipc_listener **variable)
{
    struct ipc_listener *listener = TAKE(*variable);

    if (!listener)
        return;
    if (listener->path)
        unlink(listener->path);
    close_fd(&listener->socket);
    close_fd(&listener->epoll);
    vec_for_each (caller, &listener->callers)
        close(caller->fd);
    vec_deinit(&listener->callers);
    interner_deinit(&listener->cookies);
    free(listener->path);
    free(listener);
}

int ipc_listener_fd(const struct ipc_listener *listener)
{
    return listener->epoll;
}

static bool is_introduced(const struct caller *caller)
{
    return caller->received == sizeof(caller->advertisement);
}

/* Reads what has come. False if the caller has left, or is no runtime. */
static bool hear(struct caller *caller)
{
    char excess;

    if (is_introduced(caller))
        return read(caller->fd, &excess, 1) < 0 && errno == EAGAIN;
    ssize_t size = read(caller->fd, (char *)&caller->advertisement + caller->received,
                        sizeof(caller->advertisement) - caller->received);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    caller->received += (size_t)size;
    return memcmp(caller->advertisement.magic, ADVERTISE_MAGIC,
                  MIN(caller->received, sizeof(ADVERTISE_MAGIC))) == 0;
}

/* Gives up the caller's connection. The others stay in the order in which they came. */
static int release(struct ipc_listener *listener, struct caller *caller)
{
    int fd = caller->fd;

    epoll_ctl(listener->epoll, EPOLL_CTL_DEL, fd, NULL);
    memmove(caller, caller + 1, (size_t)(vec_last(&listener->callers) - caller) * sizeof(*caller));
    listener->callers.count--;
    return fd;
}

/* Takes in whatever has arrived, without waiting. */
static struct error *serve(struct ipc_listener *listener)
{
    for (;;) {
        CLEANUP(close_fd)
        int fd = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && errno == EAGAIN)
            break;
        if (fd < 0)
            return error_os(errno, "cannot accept a connection on %s", listener->path);
        TRY(watch(listener, fd));
        TRY(vec_push(&listener->callers, (struct caller){.fd = TAKE_FD(fd)}));
    }
    for (size_t i = listener->callers.count; i-- > 0;) {
        if (!hear(&listener->callers.items[i]))
            close(release(listener, &listener->callers.items[i]));
    }
    return NULL;
}

struct error *ipc_listener_accept(struct ipc_listener *listener, int64_t deadline,
                                  struct ipc_client *client)
{
    for (bool ready = true; ready;) {
        TRY(serve(listener));
        vec_for_each (caller, &listener->callers) {
            const struct guid *cookie = &caller->advertisement.cookie;
            uint32_t id;
            if (!is_introduced(caller) ||
                interner_find(&listener->cookies, cookie, sizeof(*cookie), &id))
                continue;
            client->listener = listener;
            client->cookie = *cookie;
            ipc_client_identify(client, caller->fd);
            return intern(&listener->cookies, cookie, sizeof(*cookie), &id);
        }
        TRY(observer_wait(client->observer, listener->epoll, POLLIN, deadline, &ready));
    }
    return NULL;
}

struct error *ipc_listener_take(struct ipc_listener *listener, struct ipc_client *client,
                                int *connection)
{
    int64_t deadline = deadline_after(client->timeout);

    for (bool ready;;) {
        TRY(serve(listener));
        vec_for_each (caller, &listener->callers) {
            if (is_introduced(caller) && memcmp(&caller->advertisement.cookie, &client->cookie,
                                                sizeof(client->cookie)) == 0) {
                *connection = release(listener, caller);
                return NULL;
            }
        }
        if (client->process.pid && !process_refresh(&client->process))
            return ipc_hung_up(client, "before it could be asked");
        if (clock_monotonic() >= deadline)
            return ipc_timed_out(client);
        TRY(observer_wait(client->observer, listener->epoll, POLLIN,
                          deadline_after(LIFE_CHECK_INTERVAL), &ready));
    }
}
