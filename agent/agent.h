/*
 * The agent's life: attach, run one job, detach.
 *
 * It has two threads. The worker runs the job, and may wait inside the runtime for as long as a
 * collection takes. The supervisor serves the channel, and calls the runtime only to detach, so it
 * can give up on clrlens whatever state the runtime is in.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/agent_protocol.h"
#include "modules.h"
#include "outbox.h"
#include "runtime.h"

struct agent;

struct job {
    /* On the worker. When it returns, it has stopped its sessions. */
    hresult (*run)(struct agent *agent);
    /*
     * On any thread, on several at once, and until the detach, even after `run` has returned:
     * other profilers' sessions deliver here too.
     */
    void (*deliver)(struct agent *agent, const struct delivered_event *event);
};

extern const struct job heap_walk_job;

struct agent {
    struct runtime *runtime;
    struct agent_request request;
    const struct job *job;
    struct outbox outbox;
    struct modules modules;

    /* The rest is not for jobs. */
    int channel;
    int claim;   /* keeps a second agent out */
    int stop_fd; /* readable once the job should end */
    bool is_running;
    atomic_flag is_awaited;
    atomic_bool is_active; /* from then on the runtime accepts a detach */
    pthread_t supervisor;
    pthread_t worker;
    bool has_worker;
    hresult result; /* of the job */
};

void agent_init(struct agent *agent);
void agent_deinit(struct agent *agent);

/* The runtime's callbacks, in their order. */
hresult agent_attach(struct agent *agent, void *unknown, const struct agent_request *request);
void agent_activate(struct agent *agent);
void agent_deliver(struct agent *agent, const struct delivered_event *event);
void agent_await_threads(struct agent *agent);
void agent_prepare_for_exit(struct agent *agent);

/* For a job: whether clrlens has asked it to stop, or is gone. Waits up to `timeout` for that. */
bool agent_should_stop(struct agent *agent, int64_t timeout);
