/*
 * The agent's life: attach, run one job, detach.
 *
 * It has two threads of its own. The worker runs the job, and may wait inside the runtime for as
 * long as a collection takes. The supervisor serves the channel, and calls the runtime only to
 * detach, so it can give up on clrlens whatever state the runtime is in.
 *
 * A passive job writes no trace, and needs no worker. Any number of those can be in a process,
 * beside one of the others. The same goes for sampling in the background.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/agent_protocol.h"
#include "channel.h"
#include "exit_hold.h"
#include "modules.h"
#include "outbox.h"
#include "runtime.h"

struct agent;

/* It needs either `run` or `serve`, and `deliver` if it starts a session. */
struct job {
    /* While the agent is being loaded. It may set `state`, and call runtime_watch(). */
    hresult (*prepare)(struct agent *agent);
    /* After an attach, when the runtime has begun to call. It answers clrlens afterwards. */
    void (*catch_up)(struct agent *agent);
    /* On the worker. When it returns, it has stopped its sessions. */
    hresult (*run)(struct agent *agent);
    /* For a passive job, on the supervisor. */
    void (*serve)(struct agent *agent, struct channel *channel);
    /* Undoes `prepare`, whether the agent leaves or fails to load. */
    void (*finish)(struct agent *agent);
    /* Before `state` is freed, when the runtime calls no more. */
    void (*deinit)(struct agent *agent);
    /* The events of the job's sessions: on any thread, and on several at once. */
    void (*deliver)(struct agent *agent, const struct delivered_event *event);
    /* These likewise, for the events that `prepare` has asked for. The runtime waits for them. */
    void (*note_object)(struct agent *agent, uintptr_t object, uintptr_t class);
    void (*before_unloading)(struct agent *agent);
    void (*note_step)(struct agent *agent, enum runtime_step step, uintptr_t subject);
    /* Nothing is sent before agent_release_runtime(), and an exiting process lets it finish. */
    bool is_continuous;
};

extern const struct job heap_walk_job, sampling_job, guard_job, snapshot_job, native_sampling_job,
    exit_hold_job;

/* The walk itself, for a job that passes its events to heap_walk_job. */
hresult heap_walk_now(struct agent *agent);

struct agent {
    struct runtime *runtime;
    struct agent_request request;
    const struct job *job;
    struct outbox outbox;
    struct modules modules;
    void *state;                      /* the job's; freed with the agent */
    int wake_fd;                      /* an eventfd that ends a wait in agent_should_stop() early */
    bool is_launched;                 /* loaded at the runtime's start */
    int passed_fds[SNAPSHOT_SOCKETS]; /* that came with a command, or -1 */
    atomic_bool is_exiting;
    atomic_bool holds_modules; /* while it is set, none is unloaded */
    atomic_uint unloaded_count;
    atomic_bool holds_loading; /* of collectible modules */
    atomic_uint loaded_count;  /* of those */

    /* The rest is not for jobs. */
    int channel;
    int claim;   /* keeps out a second job that is not passive */
    int turn;    /* to detach, which lasts until the agent is freed */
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
    struct exit_hold exit_hold;
    bool has_told_of_exit;
};

void agent_init(struct agent *agent);
void agent_deinit(struct agent *agent);

/* The runtime's callbacks, in their order. It makes either the first, or the next two. */
hresult agent_launch(struct agent *agent, void *unknown, bool is_guard);
hresult agent_attach(struct agent *agent, void *unknown, const struct agent_request *request);
void agent_activate(struct agent *agent);
void agent_deliver(struct agent *agent, const struct delivered_event *event);
void agent_note_object(struct agent *agent, uintptr_t object, uintptr_t class);
void agent_note_step(struct agent *agent, enum runtime_step step, uintptr_t subject);
void agent_delay_unloading(struct agent *agent);
void agent_await_threads(struct agent *agent);
void agent_prepare_for_exit(struct agent *agent);

/* On the supervisor: sends AGENT_FRAME_EXITING, once, if the exit is being held. */
void agent_tell_of_exit(struct agent *agent, struct channel *channel);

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
