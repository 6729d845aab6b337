/*
 * The way to one runtime's diagnostics server. A connection carries one command, so each command
 * gets its own: we connect to the runtime's socket, or wait for it to connect to our listener.
 */
#pragma once

#include "base/loop.h"
#include "base/units.h"
#include "capture/cleanup.h"
#include "capture/process/exit_watch.h"
#include "capture/process/pipe.h"
#include "model/event.h"

#define IPC_DEFAULT_TIMEOUT (30 * SECOND)
#define IPC_CHECK_INTERVAL (250 * MILLISECOND)

/* What an old runtime cannot say is 0 or "". .NET Core 3.1 says nothing, and 5 has no version. */
struct runtime_info {
    uint64_t inner_pid;
    unsigned major; /* 3 and 5 are told by the commands that they lack */
    char version[64];
    char architecture[16]; /* "x64" */
    char platform[32];     /* "linux-musl-x64" */
    char assembly[256];    /* of the entry point */
};

/* Set the first four, and leave the rest zero. It may then be deinitialised. */
struct ipc_client {
    struct loop *loop;
    struct cleanup *cleanup;
    struct observer *observer; /* may be NULL */
    int64_t timeout;           /* for each answer */

    struct process process;      /* its pid is 0 if it lies outside our pid namespace */
    struct runtime_info runtime; /* all zero until ipc_greet() */
    char label[32];              /* for messages: "process 1234" */

    /* From ipc_client_examine() on. */
    struct exit_watch exit;
    bool is_native_aot;
    bool has_told_death;
    uint64_t buffer_bytes; /* of its main EventPipe session, once that has been asked for */

    bool is_timeout_strict;        /* it then holds for IPC_WHILE_WORKING too */
    bool has_socket;               /* on Linux; the cleanup helper can then reach the runtime too */
    int socket_file;               /* O_PATH */
    struct pipe_name pipe;         /* on Windows, in place of those two */
    bool lacks_pipe;               /* opening it failed only for that, so ETW can still reach it */
    struct ipc_listener *listener; /* borrowed; without a socket or a pipe */
    struct guid cookie;            /* by which the listener knows this runtime */
    unsigned newest_collect;       /* the CollectTracing that it last accepted, or 0 */
    uint64_t seen_ticks;           /* of CPU, at the last look for a sign of work */
    const char *hung_up_when;
};

MUST_USE struct error *ipc_client_open_pid(struct ipc_client *client, pid_t pid);
MUST_USE struct error *ipc_client_open_path(struct ipc_client *client, const char *path);
void ipc_client_deinit(struct ipc_client *client);

/* Whether the path is plainly one on which a runtime listens. */
bool ipc_is_runtimes_path(const char *path);

/* Sets `label` from `process`. */
void ipc_client_label(struct ipc_client *client);

/* For a client that is kept, before its first command: learns what /proc has to say. */
void ipc_client_examine(struct ipc_client *client);

/* Notes who is at the other end of a connection. */
void ipc_client_identify(struct ipc_client *client, int connection);

/* A new non-blocking connection, which is known to lead to the right process; or AGAIN. */
MUST_USE struct error *ipc_connect(struct ipc_client *client, int *connection);

/* The part of that for a client without a listener. */
MUST_USE struct error *ipc_connect_directly(struct ipc_client *client, int *connection);

/* After AGAIN: it becomes readable when another try is worth it. Negative if only time tells. */
int ipc_connect_fd(const struct ipc_client *client);

enum ipc_timeout_kind {
    IPC_PROMPT,        /* the timeout holds */
    IPC_WHILE_WORKING, /* it counts only time in which the process is seen to use no CPU */
};

/* For a wait that has brought nothing since `heard_at`, which a sign of work may move. */
MUST_USE struct error *ipc_check_silence(struct ipc_client *client, enum ipc_timeout_kind kind,
                                         int64_t *heard_at);

bool ipc_is_stopped(struct ipc_client *client);

/* The errors for a runtime that kept silent, and for one that hung up, perhaps by dying. */
MUST_USE struct error *ipc_timed_out(struct ipc_client *client);
MUST_USE struct error *ipc_hung_up(struct ipc_client *client, const char *when);

/*
 * A dying process closes its sockets a moment before /proc shows it as gone. So this waits for a
 * moment if the error is of that kind, and says that it died if it has. It passes all others on.
 */
MUST_USE struct error *ipc_await_death(struct ipc_client *client, struct error *error);

/* The error for a process that is known to have crashed or failed; else NULL. */
MUST_USE struct error *ipc_check_end(struct ipc_client *client, const char *when);
