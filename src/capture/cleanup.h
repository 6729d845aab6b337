/*
 * The cleanup helper: a child that undoes what a session has left in a target or on the machine,
 * however clrlens ends, SIGKILL included. It is told of each task before there is anything to undo.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Zero-initialised, it may be deinitialised. */
struct cleanup {
    pid_t pid;
    int lifeline; /* all tasks fall due when the last copy of this closes */
    uint32_t last_id;
};

enum {
    CLEANUP_FDS = 3,
    CLEANUP_DATA_SIZE = 8192,
};

/* The helper gets a copy of it, with copies of the descriptors and the data. */
struct cleanup_order {
    void (*perform)(struct cleanup_order *order); /* on a thread of its own, so it may wait */
    int fds[CLEANUP_FDS];                         /* the first `fd_count`; the rest become -1 */
    size_t fd_count;
    void *data; /* without pointers into the heap */
    size_t size;
    void (*check)(struct cleanup_order *order); /* until then, ten times a second; may be NULL */
};

/* Zero-initialised, there is none. */
struct cleanup_task {
    struct cleanup *cleanup;
    uint32_t id;
};

MUST_USE struct error *cleanup_init(struct cleanup *cleanup);

/* Has the helper do all that is left, and gives it a moment for that. It goes on alone after. */
void cleanup_deinit(struct cleanup *cleanup);

/* Adds the task, or replaces its order. */
MUST_USE struct error *cleanup_set(struct cleanup *cleanup, struct cleanup_task *task,
                                   const struct cleanup_order *order);

/* The number under which the helper holds one of the task's descriptors. */
MUST_USE struct error *cleanup_find_fd(const struct cleanup_task *task, size_t index, int *fd);

/* Each of these leaves no task: the helper performs it now, or forgets it. */
void cleanup_hand_over(struct cleanup_task *task);
void cleanup_cancel(struct cleanup_task *task);

/* For any child of ours: it must not keep open a pipe whose reader waits for clrlens to end. */
void close_all_but(const int *kept, size_t count);
