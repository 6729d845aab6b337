/*
 * The reverse protocol: runtimes started with DOTNET_DiagnosticPorts=PATH connect to us, say who
 * they are, and connect again after each command. Any number may share one listener. A listener and
 * its clients belong to one thread.
 */
#pragma once

#include "capture/ipc/client.h"

struct ipc_listener;

/* A dead socket at the path is replaced; anything else there is an error. */
MUST_USE struct error *ipc_listener_create(const char *path, struct ipc_listener **listener);

/* Removes the socket. It takes the address of a pointer that may be NULL, for CLEANUP. */
void ipc_listener_cleanup(struct ipc_listener **variable);

/*
 * Waits for a runtime not met before, and opens `client` on it. Such a runtime usually waits for
 * ipc_resume(). At the deadline, which may have passed, `client->listener` is left NULL.
 */
MUST_USE struct error *ipc_listener_accept(struct ipc_listener *listener, int64_t deadline,
                                           struct ipc_client *client);

/*
 * For poll(): readable when ipc_listener_accept() has work. A command to any client may also take
 * in a newcomer, so call that before waiting.
 */
int ipc_listener_fd(const struct ipc_listener *listener);

/* For ipc_connect(): waits for the next connection of this client's runtime. */
MUST_USE struct error *ipc_listener_take(struct ipc_listener *listener, struct ipc_client *client,
                                         int *connection);
