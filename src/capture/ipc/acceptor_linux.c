#include "capture/ipc/acceptor.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/loop.h"
#include "capture/ipc/unix_socket.h"

struct acceptor {
    char *path; /* NULL until the file is ours */
    int socket;
    int epoll; /* over the socket and the connections */
};

static bool set_events(const struct acceptor *acceptor, int operation, int fd, uint32_t events)
{
    return epoll_ctl(acceptor->epoll, operation, fd, &(struct epoll_event){events}) == 0;
}

struct error *acceptor_create(const char *path, struct acceptor **created)
{
    CLEANUP(acceptor_cleanup) struct acceptor *acceptor = malloc(sizeof(*acceptor));

    TRY_ALLOC(acceptor);
    *acceptor = (struct acceptor){.socket = -1, .epoll = -1};
    if (unix_probe(path) == ECONNREFUSED)
        unlink(path);
    int errnum = unix_listen(path, &acceptor->socket);
    if (errnum == EADDRINUSE)
        return error_hint(error_new("cannot listen on %s: something is there already", path),
                          "Choose another path. If a runtime listens there, use PATH,connect.");
    if (errnum)
        return error_os(errnum, "cannot listen on %s", path);
    TRY_ALLOC(acceptor->path = strdup(path));
    if ((acceptor->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        !set_events(acceptor, EPOLL_CTL_ADD, acceptor->socket, EPOLLIN))
        return error_os(errno, "cannot watch %s", path);
    *created = TAKE(acceptor);
    return NULL;
}

void acceptor_cleanup(struct acceptor **variable)
{
    struct acceptor *acceptor = TAKE(*variable);

    if (!acceptor)
        return;
    if (acceptor->path)
        unlink(acceptor->path);
    close_fd(&acceptor->socket);
    close_fd(&acceptor->epoll);
    free(acceptor->path);
    free(acceptor);
}

int acceptor_take(struct acceptor *acceptor)
{
    CLEANUP(close_fd) int fd = accept4(acceptor->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    return fd >= 0 && set_events(acceptor, EPOLL_CTL_ADD, fd, EPOLLIN) ? TAKE_FD(fd) : -1;
}

void acceptor_forget(struct acceptor *acceptor, int connection)
{
    set_events(acceptor, EPOLL_CTL_DEL, connection, 0);
}

void acceptor_pause(struct acceptor *acceptor, bool is_paused)
{
    set_events(acceptor, EPOLL_CTL_MOD, acceptor->socket, is_paused ? 0 : EPOLLIN);
}

int acceptor_fd(const struct acceptor *acceptor)
{
    return acceptor->epoll;
}

int64_t acceptor_deadline(void)
{
    return NO_DEADLINE;
}
