/* Where runtimes connect to us: a Unix socket, or a named pipe. Nothing here waits. */
#pragma once

#include "base/error.h"

struct acceptor;

/* A dead socket at the path is replaced; anything else there is an error. */
MUST_USE struct error *acceptor_create(const char *path, struct acceptor **acceptor);

/* Removes the socket. It takes the address of a pointer that may be NULL, for CLEANUP. */
void acceptor_cleanup(struct acceptor **variable);

/* A new connection, or -1 and errno. It is watched until it is closed or forgotten. */
int acceptor_take(struct acceptor *acceptor);
void acceptor_forget(struct acceptor *acceptor, int connection);

/* While it is paused, whoever connects is left waiting and wakes nobody. */
void acceptor_pause(struct acceptor *acceptor, bool is_paused);

/* Look again when this is readable, or at the latest at that monotonic time. */
int acceptor_fd(const struct acceptor *acceptor);
int64_t acceptor_deadline(void);
