/* A thread as /proc shows it. The kernel's records number it as we do, the runtime as it does. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "capture/perf/unwinder.h"

enum {
    TASK_NAME_SIZE = 16
};

struct task {
    pid_t pid;
    pid_t tid;
    pid_t inner_pid; /* these two in its own pid namespace; 0 if it had ended before we looked */
    pid_t inner_tid;
    bool is_asleep;
    char name[TASK_NAME_SIZE];
};

struct task task_read(pid_t pid, pid_t tid);

/* Copies the top of a sleeping thread's stack. False if it woke, or is not ours to read. */
bool task_copy_stack(const struct task *task, struct registers *registers, struct buffer *copy);

/* Zero-initialised, it is empty. */
struct family {
    VEC(pid_t) pids;
    VEC(struct task) threads; /* with only `pid` and `tid` */
};

/* Lists the threads of a process and all its descendants, but for those that end meanwhile. */
MUST_USE struct error *family_list(struct family *family, pid_t pid);
void family_deinit(struct family *family);
