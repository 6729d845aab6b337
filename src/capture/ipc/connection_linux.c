#include "capture/ipc/connection.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

const size_t connection_full_size = 192 << 10;

ssize_t connection_send(int connection, const void *bytes, size_t size)
{
    return send(connection, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

ssize_t connection_peek(int connection, void *into, size_t size)
{
    return recv(connection, into, size, MSG_PEEK);
}

bool connection_is_unread(int connection)
{
    int unread = 0;

    return ioctl(connection, TIOCOUTQ, &unread) == 0 && unread > 0;
}

pid_t connection_peer(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}
