#include "agent.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "host.h"

/* Workstation GC runs on the worker's stack, and musl's default is 128 KB. */
#define STACK_SIZE (8 * MB)

#define LONGEST_DELAY_OF_EXIT (5 * SECOND)

enum {
    ACTIVATION_CHECKS = 200,
    ACTIVATION_CHECK_MS = 10,
    TURN_CHECKS = 1000,
    TURN_CHECK_MS = 10,
};

static const struct job *const jobs[] = {
    [AGENT_JOB_HEAP_WALK] = &heap_walk_job,
    [AGENT_JOB_SAMPLING] = &sampling_job,
    [AGENT_JOB_GUARD] = &guard_job,
    [AGENT_JOB_SNAPSHOT] = &snapshot_job,
    [AGENT_JOB_NATIVE_SAMPLING] = &native_sampling_job,
    [AGENT_JOB_EXIT_HOLD] = &exit_hold_job,
};

void agent_init(struct agent *agent)
{
    *agent = (struct agent){
        .channel = -1,
        .claim = -1,
        .turn = -1,
        .stop_fd = -1,
        .wake_fd = -1,
        .passed_fds = {-1, -1},
        .is_awaited = ATOMIC_FLAG_INIT,
    };
    outbox_init(&agent->outbox);
}

void agent_deinit(struct agent *agent)
{
    outbox_deinit(&agent->outbox);
    if (agent->state && agent->job->deinit)
        agent->job->deinit(agent);
    free(agent->state);
    close_fd(&agent->stop_fd);
    close_fd(&agent->wake_fd);
    for (size_t i = 0; i < ARRAY_SIZE(agent->passed_fds); i++)
        close_fd(&agent->passed_fds[i]);
    close_fd(&agent->claim);
    host_end_turn(agent->turn);
    close_fd(&agent->turn);
    close_fd(&agent->channel);
    runtime_release(agent->runtime);
}

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;

    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool started = pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0 &&
                   pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static void *work(void *argument)
{
    struct agent *agent = argument;

    prctl(PR_SET_NAME, "clrlens-job");
    agent->result = agent->job->run(agent);
    agent->is_job_over = true;
    outbox_finish(&agent->outbox);
    return NULL;
}

static bool obey(struct agent *agent, enum agent_command command)
{
    if (command == AGENT_STOP)
        eventfd_write(agent->stop_fd, 1);
    if (command != AGENT_START || agent->has_worker)
        return true;

    agent->has_worker = start_thread(&agent->worker, work, agent);
    if (!agent->has_worker)
        agent->result = AGENT_NO_RESOURCES;
    return agent->has_worker;
}

void agent_tell_of_exit(struct agent *agent, struct channel *channel)
{
    if (agent->exit_hold.is_holding && !TAKE_AND_RESET(agent->has_told_of_exit, true))
        channel_send(channel, AGENT_FRAME_EXITING, 0, NULL);
}

/* Passes on what the job writes, until that ends or clrlens is lost. */
static void relay(struct agent *agent, struct channel *channel)
{
    CLEANUP(buffer_deinit) struct buffer batch = {0};

    for (bool more = true; more;) {
        enum agent_command command;
        if (!channel_wait(channel, agent->outbox.ready_fd))
            return;
        while (channel_next_command(channel, &command)) {
            if (!obey(agent, command))
                return;
        }
        if (agent->job->is_continuous && !agent->is_settled && !agent->is_job_over)
            continue;
        agent_tell_of_exit(agent, channel);
        more = outbox_take(&agent->outbox, &batch);
        if (batch.size > 0 && !channel_send(channel, AGENT_FRAME_TRACE, batch.size, batch.data))
            return;
    }
}

/* It counts checks, not time, since the whole process may be stopped meanwhile. */
static bool await_activation(struct agent *agent)
{
    for (int checks = 0; !agent->is_active && checks < ACTIVATION_CHECKS; checks++)
        poll(NULL, 0, ACTIVATION_CHECK_MS);
    return agent->is_active;
}

static void serve(struct agent *agent, struct channel *channel)
{
    /* Until clrlens speaks, the runtime may still be writing its reply. */
    bool has_peer = channel_await_peer(channel);

    if (await_activation(agent) && has_peer &&
        channel_send(channel, AGENT_FRAME_HELLO, host_resident_bytes(), NULL))
        relay(agent, channel);

    /* Now, since the job may take long to end, and a clrlens that wakes should not wait for it. */
    if (channel->is_lost)
        shutdown(agent->channel, SHUT_RDWR);

    bool was_whole = outbox_close(&agent->outbox);
    eventfd_write(agent->stop_fd, 1);
    if (agent->has_worker)
        pthread_join(agent->worker, NULL);
    if (!was_whole && !has_failed(agent->result))
        agent->result = AGENT_NO_RESOURCES;
}

static void finish_job(struct agent *agent)
{
    if (agent->job->finish)
        agent->job->finish(agent);
    exit_hold_release(&agent->exit_hold, agent->runtime);
    if (agent->exit_hold.is_holding)
        agent->is_exiting = true;
}

/* Of several requests that are waiting at once, the runtime may forget some. */
static void await_turn(struct agent *agent)
{
    agent->turn = host_open_shared();
    for (int checks = 0; checks < TURN_CHECKS && !agent->is_exiting; checks++) {
        if (host_take_turn(agent->turn))
            return;
        poll(NULL, 0, TURN_CHECK_MS);
    }
}

/*
 * A detach that the runtime cannot place would crash it. The library then stays, idle, as it does
 * in a process that is exiting and should not wait.
 */
static void detach(struct agent *agent)
{
    await_turn(agent);
    if (agent->is_exiting)
        return;
    if (!agent->is_active || runtime_overlooks_agent(agent->runtime))
        agent->result = AGENT_OVERLOOKED;
    else if (!has_failed(runtime_request_detach(agent->runtime)))
        return;
    host_end_turn(agent->turn);
}

static void *supervise(void *argument)
{
    struct agent *agent = argument;
    struct channel channel = channel_over(agent->channel);

    prctl(PR_SET_NAME, agent->job->serve ? "clrlens-guard" : "clrlens-agent");
    if (agent->job == &snapshot_job || agent->request.options & AGENT_MAY_FORK)
        channel.passed_fds = agent->passed_fds;
    if (!agent->job->serve)
        serve(agent, &channel);
    else if (await_activation(agent))
        agent->job->serve(agent, &channel);
    finish_job(agent);
    agent_release_runtime(agent);
    detach(agent);

    /* In this order, so that a clrlens that has seen the end can attach again at once. */
    close_fd(&agent->claim);
    channel_send(&channel, AGENT_FRAME_END, agent->result, NULL);
    shutdown(agent->channel, SHUT_RDWR);
    return NULL;
}

static hresult acquire_resources(struct agent *agent)
{
    bool is_passive = agent->job->serve;
    bool shares = is_passive || agent->request.options & AGENT_IN_BACKGROUND;
    hresult result = shares ? RESULT_OK : host_claim(&agent->claim);

    if (has_failed(result))
        return result;
    agent->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    agent->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (agent->stop_fd < 0 || agent->wake_fd < 0 || (!is_passive && !outbox_open(&agent->outbox)))
        return AGENT_NO_RESOURCES;
    return RESULT_OK;
}

/* The thread starts now, since after this call a failure can no longer be reported. */
static hresult start_supervisor(struct agent *agent)
{
    if (runtime_overlooks_agent(agent->runtime))
        return AGENT_OVERLOOKED;
    agent->is_running = start_thread(&agent->supervisor, supervise, agent);
    return agent->is_running ? RESULT_OK : AGENT_NO_RESOURCES;
}

hresult agent_attach(struct agent *agent, void *unknown, const struct agent_request *request)
{
    if (request->job >= ARRAY_SIZE(jobs))
        return AGENT_BAD_REQUEST;
    agent->request = *request;
    agent->job = jobs[request->job];
    if (has_failed(runtime_acquire(unknown, &agent->runtime)))
        return AGENT_OLD_RUNTIME;

    if (agent->channel < 0)
        agent->channel = channel_find(request->token);
    if (agent->channel < 0)
        return AGENT_NO_CHANNEL;
    hresult result = acquire_resources(agent);
    if (has_failed(result))
        return result;
    result = agent->job->prepare ? agent->job->prepare(agent) : runtime_watch(agent->runtime, 0);
    if (has_failed(result))
        return result;
    if (request->options & AGENT_HOLDS_EXIT)
        result = exit_hold_start(&agent->exit_hold, agent->runtime);
    if (!has_failed(result))
        result = start_supervisor(agent);
    if (has_failed(result))
        finish_job(agent);
    return result;
}

/* The supervisor's timeout with clrlens bounds the wait. */
hresult agent_launch(struct agent *agent, void *unknown, bool is_guard)
{
    struct agent_request request = {.job = AGENT_JOB_GUARD};

    agent->is_launched = true;
    agent->channel = channel_connect(is_guard);
    if (agent->channel < 0 || (!is_guard && !channel_read_request(agent->channel, &request)))
        return AGENT_NO_CHANNEL;
    hresult result = agent_attach(agent, unknown, &request);
    if (has_failed(result)) {
        struct channel channel = channel_over(agent->channel);
        channel_send(&channel, AGENT_FRAME_END, result, NULL);
        return result;
    }
    agent_activate(agent);
    while (!agent->job->serve && !agent->is_settled)
        poll(NULL, 0, 1);
    return RESULT_OK;
}

void agent_activate(struct agent *agent)
{
    agent->is_active = true;
    if (agent->job->catch_up && !agent->is_launched)
        agent->job->catch_up(agent);
}

void agent_deliver(struct agent *agent, const struct delivered_event *event)
{
    exit_hold_deliver(&agent->exit_hold, agent->runtime, event, agent->wake_fd);
    if (agent->job->deliver && (outbox_is_open(&agent->outbox) || agent->job->serve))
        agent->job->deliver(agent, event);
}

void agent_note_object(struct agent *agent, uintptr_t object, uintptr_t class)
{
    if (agent->job->note_object)
        agent->job->note_object(agent, object, class);
}

void agent_note_step(struct agent *agent, enum runtime_step step, uintptr_t subject)
{
    exit_hold_note_step(&agent->exit_hold, step);
    if (agent->job->note_step)
        agent->job->note_step(agent, step, subject);
}

void agent_delay_unloading(struct agent *agent)
{
    agent_note_step(agent, MODULE_UNLOADING, 0);
    agent->unloaded_count++;
    if (agent->job->before_unloading)
        agent->job->before_unloading(agent);
    while (agent->holds_modules && !agent->is_job_over)
        poll(NULL, 0, 1);
}

/* The library is unloaded next, and so no thread may be left in it. */
void agent_await_threads(struct agent *agent)
{
    if (!atomic_flag_test_and_set(&agent->is_awaited)) {
        pthread_join(agent->supervisor, NULL);
        agent->is_running = false;
    }
}

/* The runtime takes its profiling interface apart next, so the threads should be done with it. */
void agent_prepare_for_exit(struct agent *agent)
{
    int64_t deadline = clock_utc() + LONGEST_DELAY_OF_EXIT;
    const struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND};

    if (agent->is_running && !atomic_flag_test_and_set(&agent->is_awaited)) {
        agent->is_exiting = true;
        if (agent->job->serve)
            eventfd_write(agent->wake_fd, 1);
        else if (agent->job->is_continuous)
            eventfd_write(agent->stop_fd, 1);
        else
            shutdown(agent->channel, SHUT_RDWR);
        pthread_timedjoin_np(agent->supervisor, NULL, &until);
    }
}

bool agent_should_stop(struct agent *agent, int64_t timeout)
{
    struct pollfd watched[] = {{agent->stop_fd, POLLIN}, {agent->wake_fd, POLLIN}};

    poll(watched, ARRAY_SIZE(watched), (int)(timeout / MILLISECOND));
    if (watched[1].revents)
        eventfd_read(agent->wake_fd, &(eventfd_t){0});
    return watched[0].revents != 0;
}

bool agent_is_wanted(const struct agent *agent)
{
    return outbox_is_open(&agent->outbox) && !agent->is_exiting;
}

void agent_release_runtime(struct agent *agent)
{
    agent->is_settled = true;
}

bool agent_run_apart(void *(*run)(void *argument), void *argument)
{
    pthread_t thread;

    return start_thread(&thread, run, argument) && pthread_join(thread, NULL) == 0;
}
