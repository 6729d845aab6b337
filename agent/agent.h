/*
 * The agent's life: attach, run one job, detach.
 *
 * It has two threads of its own. The worker runs the job, and may wait inside the runtime for as
 * long as a collection takes. The supervisor serves the channel, and calls the runtime only to
 * detach, so it can give up on clrlens whatever state the runtime is in.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/agent_protocol.h"
#include "modules.h"
#include "outbox.h"
#include "runtime.h"

struct agent;

/* Only `run` and `deliver` are required. */
struct job {
    /* While the agent is being loaded. It may set `state`, and call runtime_watch(). */
    hresult (*prepare)(struct agent *agent);
    /* On the worker. When it returns, it has stopped its sessions. */
    hresult (*run)(struct agent *agent);
    /*
     * On any thread, on several at once, and until the detach, even after `run` has returned:
     * other profilers' sessions deliver here too.
     */
    void (*deliver)(struct agent *agent, const struct delivered_event *event);
    /* These two likewise, for the wishes that `prepare` has made. The runtime waits for them. */
    void (*note_object)(struct agent *agent, uintptr_t object, uintptr_t class);
    void (*before_unloading)(struct agent *agent);
    /* Nothing is sent before agent_release_runtime(), and an exiting process lets it finish. */
    bool is_continuous;
};

extern const struct job heap_walk_job, sampling_job;

/* The walk itself, for a job that passes its events to heap_walk_job. */
hresult heap_walk_now(struct agent *agent);

struct agent {
    struct runtime *runtime;
    struct agent_request request;
    const struct job *job;
    struct outbox outbox;
    struct modules modules;
    void *state; /* the job's; freed with the agent */
    int wake_fd; /* an eventfd that ends a wait in agent_should_stop() early */
    atomic_bool is_exiting;
    atomic_bool holds_modules; /* while it is set, none is unloaded */
    atomic_uint unloaded_count;

    /* The rest is not for jobs. */
    int channel;
    int claim;   /* keeps a second agent out */
    int stop_fd; /* readable once the job should end */
    bool is_running;
    atomic_flag is_awaited;
    atomic_bool is_active;  /* from then on the runtime accepts a detach */
    atomic_bool is_settled; /* a runtime that is starting need wait no longer */
    pthread_t supervisor;
    pthread_t worker;
    bool has_worker;
    atomic_bool is_job_over;
    hresult result; /* of the job */
};

void agent_init(struct agent *agent);
void agent_deinit(struct agent *agent);

/* The runtime's callbacks, in their order. It makes either the first, or the next two. */
hresult agent_launch(struct agent *agent, void *unknown);
hresult agent_attach(struct agent *agent, void *unknown, const struct agent_request *request);
void agent_activate(struct agent *agent);
void agent_deliver(struct agent *agent, const struct delivered_event *event);
void agent_note_object(struct agent *agent, uintptr_t object, uintptr_t class);
void agent_delay_unloading(struct agent *agent);
void agent_await_threads(struct agent *agent);
void agent_prepare_for_exit(struct agent *agent);

/* For a job: whether clrlens has asked it to stop, or is gone. Waits up to `timeout` for that. */
bool agent_should_stop(struct agent *agent, int64_t timeout);

/* For a job: whether clrlens is still there, and the process is not exiting. */
bool agent_is_wanted(const struct agent *agent);

/* For a job that is now at work: tells clrlens, and a runtime that waits at its start. */
void agent_release_runtime(struct agent *agent);

/*
 * For a job: runs the function on a new thread, and waits for it. The runtime adopts a thread that
 * starts a session, and then refuses it most calls until it has forced a collection.
 */
bool agent_run_apart(void *(*run)(void *argument), void *argument);
