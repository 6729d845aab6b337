/*
 * A child process of the daemon, for whatever may wait, crash or take much memory.
 *
 * The daemon has one thread, so a fork of it may call anything, and read any setting. A worker has
 * none of the daemon's descriptors but those that it is given, and is killed if the daemon dies.
 * What it has left in a target is then undone by its own session's cleanup helper.
 */
#pragma once

#include <sys/types.h>

#include "base/loop.h"
#include "watch/message.h"

struct worker_task {
    /* Runs in the child. The observer is cancelled by worker_stop(); an error is logged. */
    struct error *(*run)(void *context, int socket, struct observer *observer);
    void *context;
    const char *name;  /* as ps(1) shows it: "clrlens-trace" */
    const char *label; /* goes before what it logs; may be NULL */
    const int *kept_fds;
    size_t kept_fd_count;
};

/* Set the callbacks, and leave the rest zero. They are called from the loop. */
struct worker {
    void (*on_message)(struct worker *worker, const struct message *message); /* may be NULL */

    /* After its last message. The status is as from wait(). It may free or restart the worker. */
    void (*on_exit)(struct worker *worker, int status);

    pid_t pid; /* 0 unless it runs */
    int socket;
    struct loop *loop;
    struct watcher watcher;
    int64_t kill_at;
    bool is_reaped;
    int status;
    LIST_ENTRY(worker) link;
};

/* It may be called from the loop. The loop's observer gets the worker's notices, in the child. */
MUST_USE struct error *worker_start(struct worker *worker, struct loop *loop,
                                    const struct worker_task *task);

MUST_USE struct error *worker_send(struct worker *worker, const struct message *message);

/* Has it killed at that time, if it still runs. Only an earlier time replaces a deadline. */
void worker_set_deadline(struct worker *worker, int64_t deadline);

/* Cancels its observer, and gives it this long to end. */
void worker_stop(struct worker *worker, int64_t grace);

/* Kills it if it runs, without waiting, and makes no more callbacks. */
void worker_deinit(struct worker *worker);

/* Reaps every child that has ended, also one that no worker answers for. It never waits. */
void workers_reap(void);
