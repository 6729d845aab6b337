/* What a process was doing at one moment: its threads, async methods and requests. */
#pragma once

#include "model/frame.h"

#define UNKNOWN_ASYNC_LABEL "[async methods without names]"
#define NO_THREAD UINT32_MAX

enum thread_activity {
    THREAD_RUNNING,
    THREAD_NATIVE,   /* in a call of native code, which may be waiting or not */
    THREAD_IDLE,     /* a worker of the pool without work */
    THREAD_SLEEPING, /* from here on it is known to do nothing */
    THREAD_WAITING,  /* for a task, a semaphore, an event or another thread's end */
    THREAD_BLOCKED,  /* at a lock */
};

/* What a thread or an async method waits for. Its texts are interned. */
struct wait_target {
    const char *kind; /* "Monitor", "Task"; NULL if it waits for nothing that is known */
    const char *name; /* a field that refers to it, or NULL */
    const char *type; /* of the object of a Monitor, or NULL */
    uint64_t object;  /* 0 if it was not found */
};

/* Equal stacks have equal `frames`. */
struct thread_state {
    uint32_t tid;
    uint32_t managed_id;
    const char *name; /* or NULL */
    struct frame_stack stack;
    enum thread_activity activity;
    struct wait_target target;
    uint32_t owner; /* the index of the thread that holds or runs the target, or NO_THREAD */
    uint32_t cycle; /* threads that wait for each other share a number from 1; else 0 */
    bool has_owner_ended;
    bool is_joining;
    bool is_finalizer;
};

/* So many chains of async methods, each awaited by the next, are suspended at the same places. */
struct await_chain {
    struct frame_stack stack;
    struct wait_target target; /* of the innermost; it has none while it runs */
    uint64_t count;
    bool ends_by_itself; /* as a delay does, or is the business of the world outside */
};

struct request_state {
    const char *endpoint; /* "GET /orders/{id}"; interned */
    const char *path;
    int64_t age;              /* negative if it is unknown */
    struct frame_stack stack; /* of its thread, or else of its async methods */
    struct wait_target target;
    uint32_t thread;  /* an index, or NO_THREAD */
    bool is_upgraded; /* to a WebSocket, which is meant to last */
    bool has_replied; /* its response has begun, as that of a stream has */
};

struct thrown_exception {
    const char *type;
    const char *message;
    struct frame_stack stack;
};

/* Zero-initialised, it is empty. */
struct process_state {
    VEC(struct thread_state) threads;
    uint32_t cycles;
    uint64_t queued_work; /* of the thread pool */
    uint64_t least_workers;
    uint64_t queued_finalizers; /* counted only while a finalizer waits */

    VEC(struct await_chain) chains; /* these two come from the heap, if that was read */
    VEC(struct request_state) requests;

    int signal;                              /* that ended the process, or 0 */
    uint32_t crashed_thread;                 /* with a signal: an index, or NO_THREAD */
    VEC(struct thrown_exception) exceptions; /* that thread's, and then each inner one */

    const char *why_incomplete; /* a clause, or NULL */
    struct frame_table frames;
    struct interner stacks;
    struct interner texts;
};

void process_state_deinit(struct process_state *state);

/* "running", "blocked". */
const char *thread_activity_name(enum thread_activity activity);

/* Numbers the cycles, once the threads have their owners. */
MUST_USE struct error *process_state_find_cycles(struct process_state *state);
