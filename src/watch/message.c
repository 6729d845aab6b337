#include "watch/message.h"

#include <errno.h>

#include "base/descriptor_message.h"

/* As much of `data` is sent as is used. */
struct packet {
    enum message_kind kind;
    uint64_t id;
    char data[MESSAGE_DATA_SIZE];
};

#define HEADER_SIZE offsetof(struct packet, data)

struct error *message_send(int socket, const struct message *message)
{
    struct packet packet = {message->kind, message->id};
    struct descriptor_message sent;

    assert(message->size <= MESSAGE_DATA_SIZE);
    if (message->size > 0)
        memcpy(packet.data, message->data, message->size);
    descriptor_message_init(&sent, &packet, HEADER_SIZE + message->size, message->fd,
                            message->fd ? 1 : 0);
    if (sendmsg(socket, &sent.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return error_os(errno, "cannot reach another process of the daemon");
    return NULL;
}

struct error *message_receive(int socket, struct received_message *received)
{
    struct packet packet;
    struct descriptor_message envelope;

    received_message_deinit(received);
    descriptor_message_init(&envelope, &packet, sizeof(packet), NULL, 1);
    ssize_t size = recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    /* A peer that left without reading is reported first, and what it had sent afterwards. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return AGAIN;
    if (size < (ssize_t)HEADER_SIZE)
        return error_of_kind(ERROR_GONE, "another process of the daemon has ended");

    size_t data_size = (size_t)size - HEADER_SIZE;
    received->fd = -1;
    descriptor_message_take(&envelope, &received->fd);
    memcpy(received->data, packet.data, data_size);
    received->data[data_size] = '\0';
    received->message = (struct message){packet.kind, packet.id, received->data, data_size,
                                         received->fd >= 0 ? &received->fd : NULL};
    return NULL;
}

void received_message_deinit(struct received_message *received)
{
    if (TAKE(received->message.fd))
        close_fd(&received->fd);
}
