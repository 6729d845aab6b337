/* A message on a Unix socket that carries descriptors. It calls nothing, so any code can use it. */
#pragma once

#include <assert.h>
#include <string.h>
#include <sys/socket.h>

#include "base/common.h"

enum {
    MOST_PASSED_DESCRIPTORS = 8
};

/* Give `header` to sendmsg() or recvmsg(). */
struct descriptor_message {
    struct msghdr header;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MOST_PASSED_DESCRIPTORS * sizeof(int))];
};

/* `fds` is NULL for one that is to be received. */
static inline void descriptor_message_init(struct descriptor_message *message, void *bytes,
                                           size_t size, const int *fds, size_t count)
{
    *message = (struct descriptor_message){
        .header = {.msg_iov = &message->data,
                   .msg_iovlen = 1,
                   .msg_control = message->control,
                   .msg_controllen = count > 0 ? CMSG_LEN(count * sizeof(int)) : 0},
        .data = {bytes, size},
    };
    if (!fds || count == 0)
        return;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message->header);
    *rights = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), fds, count * sizeof(int));
}

/* Stores those that were received, which are at most the `count` above, and leaves the rest. */
static inline void descriptor_message_take(const struct descriptor_message *message, int *fds)
{
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message->header);

    assert(message->header.msg_control == message->control); /* it has not been moved */
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
}
