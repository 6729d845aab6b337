/*
 * What the agent's peer says: a request, as at a runtime's start, and then commands. They arrive in
 * pieces that end at each line feed, and then the peer hangs up.
 */
#include <sys/socket.h>

#include "agent/channel.h"
#include "support/fuzz.h"

static bool holds(struct cursor bytes, enum agent_command command)
{
    return memchr(bytes.at, (int)command, cursor_left(&bytes));
}

static void send_piece(int peer, struct cursor piece)
{
    require(send(peer, piece.at, cursor_left(&piece), MSG_DONTWAIT) ==
            (ssize_t)cursor_left(&piece));
}

static bool has_unread(int fd)
{
    return recv(fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* Each command is heard if and only if it was said. */
static void converse(struct channel *channel, int peer, struct cursor piece)
{
    bool has_started = false, has_stopped = false;

    send_piece(peer, piece);
    while (has_unread(channel->fd)) {
        require(channel_wait(channel, -1));
        for (enum agent_command command; channel_next_command(channel, &command);) {
            require(command == AGENT_START || command == AGENT_STOP);
            has_started |= command == AGENT_START;
            has_stopped |= command == AGENT_STOP;
        }
    }
    require(has_started == holds(piece, AGENT_START) && has_stopped == holds(piece, AGENT_STOP));
}

static bool take_request(int fd, int peer, struct cursor *input)
{
    struct agent_request request;
    struct cursor said = cursor_slice(input, MIN(cursor_left(input), sizeof(request)));
    bool is_whole = cursor_left(&said) == sizeof(request);

    send_piece(peer, said);
    if (!is_whole)
        shutdown(peer, SHUT_WR);
    require(channel_read_request(fd, &request) == is_whole);
    require(!is_whole || memcmp(&request, said.at, sizeof(request)) == 0);
    return is_whole;
}

void fuzz(struct cursor input)
{
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CLEANUP(close_fd) int fd = ends[0];
    CLEANUP(close_fd) int peer = ends[1];
    struct channel channel = channel_over(fd);

    if (take_request(fd, peer, &input)) {
        while (cursor_left(&input) > 0)
            converse(&channel, peer, take_until(&input, "\n"));
    }
    close_fd(&peer);
    require(!channel_wait(&channel, -1) && !channel_send(&channel, AGENT_FRAME_END, 0, NULL));
}
