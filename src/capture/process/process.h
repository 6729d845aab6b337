/* A running process, as the system shows it. Nothing here disturbs it or waits for it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/units.h"

#define MAX_PROC_FILE (256 * MB)

/* A snapshot. It owns nothing. */
struct process {
    pid_t pid;       /* as we number it; 0 for a process that we cannot see */
    pid_t inner_pid; /* as it numbers itself, which differs in a container */
    pid_t parent;
    uid_t uid;            /* with which it opens files */
    char state;           /* as in ps(1) */
    uint64_t start_ticks; /* with the pid, this tells it from every other process */
    uint64_t cpu_ticks;
    uint64_t minor_faults;
    uint64_t resident_bytes;
    uint64_t private_bytes; /* anonymous memory, swapped or not: the managed heap lies in it */
    bool is_swapped;        /* in part */
    bool is_exiting;
    int exit_status; /* as wait() gives it, once it is exiting; 0 without the right to trace it */
};

/* A thread's id gives its process. One that has ended is an error, with errnum ESRCH. */
MUST_USE struct error *process_read(pid_t pid, struct process *process);

/* The same, but also for one that has ended and has not been waited for. */
MUST_USE struct error *process_read_any(pid_t pid, struct process *process);

/* Takes a new snapshot. False, and no change, if the process has ended or cannot be seen. */
bool process_refresh(struct process *process);

/* Sets `path`, of PATH_MAX bytes, to that of its program, or to "". */
void process_find_executable(pid_t pid, char *path);

/* How far its monotonic clock is ahead of the host's, which perf uses. 0 if that is unknown. */
int64_t process_clock_offset(pid_t pid);

/* A descriptor, or -1 and errno. */
int process_open_memory(pid_t pid);

/* The rest is Linux's alone. */

/* The path /proc/PID/`name`, returned by value. */
struct proc_path {
    char text[96];
};

struct proc_path proc_path(pid_t pid, const char *name);

/* An O_PATH descriptor, or -1 and errno. */
int process_open_root(pid_t pid);

/* Appends /proc/PID/`name`. */
MUST_USE struct error *process_read_file(pid_t pid, const char *name, struct buffer *contents);

/* The id of one of its threads that has this name, or 0. */
pid_t process_find_thread(pid_t pid, const char *name);
unsigned process_count_threads(pid_t pid, const char *name, pid_t *first);

/* The server GC has one such thread for each of its heaps. */
#define SERVER_GC_THREAD ".NET Server GC"

/* The value in a block of "NAME=value" strings, such as the file "environ", or NULL. */
const char *environment_find(const struct buffer *environment, const char *name);

/*
 * Gives an O_PATH descriptor for what `path` means to the process. Neither links nor ".." lead out
 * of its root.
 */
MUST_USE struct error *process_open_path(const struct process *process, const char *path, int *fd);

/* The same, within any directory taken as the root. */
MUST_USE struct error *open_in_root(int root, const char *path, int *fd);
