/*
 * Cores, and what the threads of a process or a core are doing. Since 0.3.0.
 *
 * A running process needs .NET 8 or later. It is paused only to be forked, and all else is read
 * from the copy, which ends with the call. For its heap, see CLRLENS_VIA_SNAPSHOT.
 */
#ifndef CLRLENS_SNAPSHOT_H
#define CLRLENS_SNAPSHOT_H

#include <clrlens/findings.h>
#include <clrlens/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Fork the process even if memory is short or its seccomp filter is unknown. */
    CLRLENS_SNAPSHOT_FORCE = 1 << 0,
    /* For stacks: find the async methods and the requests too, which reads the whole heap. */
    CLRLENS_SNAPSHOT_ASYNC = 1 << 1
};

struct clrlens_core_options {
    size_t size;
    uint64_t flags;
    uint64_t timeout_ms; /* the longest wait for the process to answer or pause; 30 s by default */
};

/*
 * Writes an ELF core of mode 0600, which holds all of the process's memory, secrets included. If it
 * fails, the file that was there stays as it was.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_core_write(pid_t pid, const char *path, const struct clrlens_core_options *options,
                   struct clrlens_observer *observer);

struct clrlens_stacks_options {
    size_t size;
    uint64_t flags;
    uint64_t timeout_ms; /* as for a core */
    const char *symbols; /* these three are as in struct clrlens_profile_options */
    const char *mine;
    const char *dac;
};

/* In each of these, the frames have the innermost first and NULL last. */
struct clrlens_thread {
    uint64_t tid; /* as the process numbers it */
    uint64_t managed_id;
    const char *name;
    const char *state; /* "running", "native", "idle", "sleeping", "waiting" or "blocked" */
    const struct clrlens_frame *const *frames;
    const char *waits_for;  /* such as "Shop.Cache.gate (Monitor)"; or "" */
    uint64_t waits_for_tid; /* the thread that holds or runs that; or 0 */
    bool is_deadlocked;
    bool has_crashed;
};

/* So many chains of async methods, each awaited by the next, are suspended at the same places. */
struct clrlens_await {
    uint64_t count;
    const struct clrlens_frame *const *frames;
    const char *waits_for; /* "" while it is on a thread */
};

/* A request that ASP.NET Core has not yet answered. */
struct clrlens_request {
    const char *endpoint; /* "GET /orders/{id}" */
    const char *path;
    int64_t age_ns; /* negative if it is unknown */
    uint64_t tid;   /* 0 while it awaits */
    const struct clrlens_frame *const *frames;
    const char *waits_for;
};

/* Each array ends with NULL. */
struct clrlens_stacks {
    const struct clrlens_thread *const *threads;
    const struct clrlens_await *const *awaits; /* these two take CLRLENS_SNAPSHOT_ASYNC */
    const struct clrlens_request *const *requests;
    const struct clrlens_finding *const *findings; /* of a crash or a hang, the worst first */
    uint64_t queued_work;                          /* of the thread pool */
    const char *why_incomplete;                    /* NULL if nothing is missing */
};

/* Of another process, which a finding's next command calls TARGET. */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_stacks_collect(pid_t pid, const struct clrlens_stacks_options *options,
                       struct clrlens_observer *observer, struct clrlens_stacks **stacks);

/* Of a core, whoever wrote it. */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_stacks_load(const char *path, const struct clrlens_stacks_options *options,
                    struct clrlens_observer *observer, struct clrlens_stacks **stacks);

/* Frees all that it leads to. */
void clrlens_stacks_free(struct clrlens_stacks *stacks);

#ifdef __cplusplus
}
#endif

#endif
