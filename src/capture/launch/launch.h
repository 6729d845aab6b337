/* Runs a command so that each .NET runtime in it waits for us before its first instruction. */
#pragma once

#include "capture/launch/port.h"

enum launch_io {
    /* Our streams, but a session of its own: SIGINT reaches us alone, so a trace can end whole. */
    LAUNCH_IO_INHERITED,
    LAUNCH_IO_SHARED, /* our streams, and our terminal with its signals */
    LAUNCH_IO_HIDDEN,
};

struct launch_request {
    char *const *command;
    char *const *environment; /* more "NAME=value", ending with NULL; may be NULL; for Linux */
    enum launch_io io;
    bool keeps_off_stdout; /* its output goes to standard error, since ours carries data */
};

/* Zero-initialised, it may be deinitialised. */
struct launch {
    const char *name;
    struct ipc_listener *listener; /* each runtime comes here, and waits for ipc_resume() */
    pid_t supervisor;              /* on Linux */
    int lifeline;
    struct launch_job *job; /* on Windows, in place of those two */
    struct watcher watcher; /* keeps what follows up to date */
    struct loop *loop;
    bool has_started;
    bool has_exited;
    bool is_deserted;   /* the command and all its descendants have gone */
    bool was_signalled; /* by us */
    int exit_code;      /* as a shell gives it: 128 and more for a signal */
};

MUST_USE struct error *launch_init(struct launch *launch, const struct launch_request *request,
                                   const struct ipc_listener_options *options);

/* Whatever still runs goes on, and so do the .NET processes that it starts later. */
void launch_deinit(struct launch *launch);

/* Asks the command to end, unless it has exited. */
void launch_stop(struct launch *launch);

/* Without fork(), the supervisor is this program with words of its own. True once it is done. */
bool launch_supervise_if_asked(char **words);
