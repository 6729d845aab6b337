/* What the daemon and its workers say to each other, on a pair of SOCK_SEQPACKET sockets. */
#pragma once

#include "base/error.h"

enum {
    MESSAGE_DATA_SIZE = 8192
};

enum message_kind {
    MESSAGE_HTTP_REQUEST,
    MESSAGE_HTTP_RESPONSE,
    MESSAGE_PROBED,
    MESSAGE_TRACER_STARTED,
    MESSAGE_COPY_RING,
    MESSAGE_THROWN,
    MESSAGE_UNHANDLED,
    MESSAGE_DIED,
    MESSAGE_COLLECTED,
    MESSAGE_STORE_SIZE,
    MESSAGE_PROFILE_REQUEST,
    MESSAGE_PROFILE_RESPONSE,
};

/* Both ends are one program, so `data` may be a struct that has no pointers. */
struct message {
    enum message_kind kind;
    uint64_t id; /* pairs an answer with its question */
    const void *data;
    size_t size;
    const int *fd; /* NULL for none. The receiver gets a copy, which it borrows. */
};

/* It never waits: a peer that has gone, or that reads nothing, is an error. */
MUST_USE struct error *message_send(int socket, const struct message *message);

/* Holds what a message points to. Zero-initialised, it may be deinitialised. */
struct received_message {
    struct message message;
    int fd;
    _Alignas(max_align_t) char data[MESSAGE_DATA_SIZE + 1]; /* a NUL follows the data */
};

/* Gives AGAIN if none is waiting, and ERROR_GONE once the peer has hung up. */
MUST_USE struct error *message_receive(int socket, struct received_message *received);
void received_message_deinit(struct received_message *received);
