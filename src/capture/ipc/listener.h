/*
 * The reverse protocol: runtimes started with DOTNET_DiagnosticPorts=PATH connect to us, say who
 * they are, and connect again after each command. Any number may share one listener.
 */
#pragma once

#include "capture/ipc/client.h"

struct ipc_listener;

struct ipc_listener_options {
    struct ipc_client client; /* has what all clients have in common */

    /*
     * Is shown each runtime once, from the loop, and may copy the client. Such a runtime usually
     * waits to be resumed: unless this returns true, the listener does that. May be NULL.
     */
    bool (*on_runtime)(void *context, const struct ipc_client *client);
    void *context;
};

/* A dead socket at the path is replaced; anything else there is an error. */
MUST_USE struct error *ipc_listener_create(const char *path,
                                           const struct ipc_listener_options *options,
                                           struct ipc_listener **listener);

/* Removes the socket. It takes the address of a pointer that may be NULL, for CLEANUP. */
void ipc_listener_cleanup(struct ipc_listener **variable);

/*
 * For a socket that others can reach. Whoever does not descend from this process is a stranger, who
 * is only resumed, and for whom only a few connections are kept.
 */
void ipc_listener_restrict(struct ipc_listener *listener, pid_t ancestor);

/* Resumes the client's runtime as soon as it can, with no exchange to wait for. */
void ipc_listener_resume(const struct ipc_client *client);

/* For ipc_connect(): the next connection of the client's runtime, if that has come. */
bool ipc_listener_take(const struct ipc_client *client, int *connection);

/* Readable when more has come. */
int ipc_listener_fd(const struct ipc_listener *listener);
