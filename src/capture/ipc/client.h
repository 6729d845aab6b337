/*
 * The way to one runtime's diagnostics server. A connection carries one command, so each command
 * gets its own: we connect to the runtime's socket, or wait for it to connect to our listener.
 */
#pragma once

#include "base/observer.h"
#include "base/units.h"
#include "capture/process/process.h"
#include "model/event.h"

#define IPC_DEFAULT_TIMEOUT (30 * SECOND)

/* Zero-initialised, it may be deinitialised. */
struct ipc_client {
    struct observer *observer; /* cancels every wait; may be NULL */
    int64_t timeout;           /* for each answer */
    struct process process;    /* its pid is 0 if it lies outside our pid namespace */
    char label[32];            /* for messages: "process 1234" */

    bool has_socket;
    int socket_file;               /* O_PATH */
    struct ipc_listener *listener; /* borrowed; without a socket */
    struct guid cookie;            /* by which the listener knows this runtime */
    unsigned newest_collect;       /* the CollectTracing that it last accepted, or 0 */
};

/* Set `observer` and `timeout`, then call one of these, or ipc_listener_accept(). */
MUST_USE struct error *ipc_client_open_pid(struct ipc_client *client, pid_t pid);
MUST_USE struct error *ipc_client_open_path(struct ipc_client *client, const char *path);
void ipc_client_deinit(struct ipc_client *client);

/* A second way to the same runtime, which is deinitialised on its own. */
MUST_USE struct error *ipc_client_copy(const struct ipc_client *client, struct ipc_client *copy);

/* Notes who is at the other end of a connection. */
void ipc_client_identify(struct ipc_client *client, int connection);

/* A new non-blocking connection, which is known to lead to the right process. */
MUST_USE struct error *ipc_connect(struct ipc_client *client, int *connection);

enum ipc_timeout_kind {
    IPC_PROMPT,        /* the timeout holds */
    IPC_WHILE_WORKING, /* it counts only time in which the process is seen to use no CPU */
};

/* Whether it has used CPU since the last look. One that we cannot see is taken to have. */
bool ipc_has_worked(struct ipc_client *client);

/* Waits until the connection can be read. */
MUST_USE struct error *ipc_wait(struct ipc_client *client, int connection,
                                enum ipc_timeout_kind timeout);

/* The errors for a runtime that kept silent, and for one that hung up, perhaps by dying. */
MUST_USE struct error *ipc_timed_out(struct ipc_client *client);
MUST_USE struct error *ipc_hung_up(struct ipc_client *client, const char *when);
