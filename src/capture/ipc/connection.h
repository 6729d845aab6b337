/* A connection to a runtime: a Unix socket, or a named pipe. Like read() on it, these never wait.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Each gives a size, or -1 and errno. None raises a signal. */
ssize_t connection_send(int connection, const void *bytes, size_t size);
ssize_t connection_peek(int connection, void *into, size_t size);

/* The pid of the other end; 0 if it cannot be seen from here. */
pid_t connection_peer(int connection);

/* Whether it is known that the runtime has not read all that was sent. */
bool connection_is_unread(int connection);

/* A read of this many bytes means that the runtime may be waiting to send more. */
extern const size_t connection_full_size;
