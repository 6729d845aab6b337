#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/descriptor_message.h"
#include "host.h"

/* The kernel lowers it to its own limit. */
static const int send_buffer_size = 1 * MB;

/* It looks at the data only of a Unix socket with just that much to read, and takes none. */
static bool holds_token(int fd, const uint8_t token[AGENT_TOKEN_SIZE])
{
    uint8_t waiting[AGENT_TOKEN_SIZE];
    int domain;
    int unread;

    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof(domain)}) == 0 &&
           domain == AF_UNIX && ioctl(fd, FIONREAD, &unread) == 0 && unread == sizeof(waiting) &&
           recv(fd, waiting, sizeof(waiting), MSG_PEEK | MSG_DONTWAIT) == sizeof(waiting) &&
           memcmp(waiting, token, sizeof(waiting)) == 0;
}

int channel_find(const uint8_t token[AGENT_TOKEN_SIZE])
{
    int limit = host_descriptor_limit();
    uint8_t consumed[AGENT_TOKEN_SIZE];

    for (int fd = 0; fd < limit; fd++) {
        if (holds_token(fd, token)) {
            recv(fd, consumed, sizeof(consumed), MSG_DONTWAIT);
            setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_buffer_size, sizeof(send_buffer_size));
            return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        }
    }
    return -1;
}

/* Anybody may take an abstract name. */
static bool has_trusted_peer(int fd)
{
    struct ucred peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

int channel_connect(bool is_guard)
{
    CLEANUP(close_fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
             is_guard ? GUARD_LAUNCH_SOCKET : AGENT_LAUNCH_SOCKET, getpid());
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        !has_trusted_peer(fd))
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_buffer_size, sizeof(send_buffer_size));
    return TAKE_FD(fd);
}

bool channel_read_request(int fd, struct agent_request *request)
{
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, AGENT_TIMEOUT / MILLISECOND);
    return recv(fd, request, sizeof(*request), 0) == sizeof(*request);
}

struct channel channel_over(int fd)
{
    return (struct channel){.fd = fd, .last_heard = clock_monotonic()};
}

static bool is_passing(int errnum)
{
    return errnum == EAGAIN || errnum == EINTR;
}

/* A seccomp filter may allow only the call that the runtime itself makes on this socket. */
static ssize_t receive(struct channel *channel, void *into, size_t size)
{
    struct descriptor_message message;

    if (!channel->passed_fds)
        return recv(channel->fd, into, size, MSG_DONTWAIT);
    descriptor_message_init(&message, into, size, NULL, SNAPSHOT_SOCKETS);
    ssize_t count = recvmsg(channel->fd, &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count > 0 && message.header.msg_controllen > 0)
        descriptor_message_take(&message, TAKE(channel->passed_fds));
    return count;
}

static void listen_to_peer(struct channel *channel)
{
    char commands[256];
    ssize_t count = receive(channel, commands, sizeof(commands));

    if (count > 0) {
        channel->last_heard = clock_monotonic();
        channel->has_heard = true;
        channel->start_pending |= memchr(commands, AGENT_START, (size_t)count) != NULL;
        channel->stop_pending |= memchr(commands, AGENT_STOP, (size_t)count) != NULL;
    } else if (count == 0 || !is_passing(errno)) {
        channel->is_lost = true;
    }
}

static bool wait_for(struct channel *channel, short events, int other_fd)
{
    struct pollfd watched[] = {
        {.fd = channel->fd, .events = (short)(POLLIN | events)},
        {.fd = other_fd, .events = POLLIN},
    };
    int64_t left = channel->last_heard + AGENT_TIMEOUT - clock_monotonic();

    if (channel->is_lost)
        return false;
    poll(watched, ARRAY_SIZE(watched),
         channel->allows_silence ? -1 : (int)(MAX(left, 0) / MILLISECOND) + 1);

    /* Before judging: if it is this process that was stopped, heartbeats have piled up. */
    listen_to_peer(channel);
    if (!channel->allows_silence && clock_monotonic() - channel->last_heard > AGENT_TIMEOUT)
        channel->is_lost = true;
    return !channel->is_lost;
}

bool channel_wait(struct channel *channel, int other_fd)
{
    if (channel->start_pending || channel->stop_pending)
        return !channel->is_lost;
    return wait_for(channel, 0, other_fd);
}

bool channel_await_peer(struct channel *channel)
{
    while (!channel->has_heard && wait_for(channel, 0, -1))
        continue;
    return !channel->is_lost;
}

bool channel_next_command(struct channel *channel, enum agent_command *command)
{
    if (TAKE_AND_RESET(channel->start_pending, false))
        *command = AGENT_START;
    else if (TAKE_AND_RESET(channel->stop_pending, false))
        *command = AGENT_STOP;
    else
        return false;
    return true;
}

static bool send_all(struct channel *channel, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size && !channel->is_lost;) {
        ssize_t sent =
            send(channel->fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            done += (size_t)sent;
        else if (is_passing(errno))
            wait_for(channel, POLLOUT, -1);
        else
            channel->is_lost = true;
    }
    return !channel->is_lost;
}

bool channel_send(struct channel *channel, enum agent_frame_kind kind, uint64_t value,
                  const void *bytes)
{
    const struct agent_frame frame = {.kind = kind, .value = value};

    return send_all(channel, &frame, sizeof(frame)) && send_all(channel, bytes, bytes ? value : 0);
}
