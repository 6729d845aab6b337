/*
 * The passive job that stands beside a recording. It keeps rundowns from crashing the process, and
 * has the recording end in order if an exception is about to end the process.
 */

#include <poll.h>
#include <sys/eventfd.h>

#include "agent.h"
#include "clr/providers.h"
#include "metadata.h"
#include "rundown_lock.h"
#include "throws.h"

enum {
    UNHANDLED_EXCEPTION = 107,
    RESERVED_SESSIONS = 4, /* more than a recording has */
    DYING_CHECKS = 5000,   /* a millisecond apart */
    ORPHAN_CHECKS = 20,
};

#define ORPHAN_CHECK_INTERVAL (100 * MILLISECOND)

struct guard {
    uint64_t session;
    atomic_bool is_dying;
    atomic_bool has_recording_ended;
    struct rundown_lock lock;
    struct throws throws;
};

/* Its only event is ProcessInfo. */
static const struct session_provider endings = {u"" CLR_EVENTPIPE, UINT64_MAX, LEVEL_VERBOSE};

/*
 * A session takes the first free place in the runtime's table, and an exiting process ends them in
 * that order. Ours must outlast those of the recording, so it leaves places free before its own.
 * In a launched process they have theirs already.
 */
static hresult start_session(struct agent *agent, uint64_t *session)
{
    uint64_t reserved[RESERVED_SESSIONS];
    size_t count = 0;

    while (!agent->is_launched && count < ARRAY_SIZE(reserved) &&
           !has_failed(runtime_start_session(agent->runtime, &endings, &reserved[count])))
        count++;
    hresult result = runtime_start_session(agent->runtime, &endings, session);
    while (count > 0)
        runtime_stop_session(agent->runtime, reserved[--count]);
    return result;
}

static hresult prepare(struct agent *agent)
{
    struct guard *guard = agent->state = calloc(1, sizeof(*guard));

    if (!guard)
        return AGENT_NO_RESOURCES;
    guard->throws.runtime = agent->runtime;
    rundown_lock_init(&guard->lock, agent->runtime);

    hresult result = runtime_watch(agent->runtime, WATCH_UNLOADING | WATCH_EXCEPTIONS);
    return has_failed(result) ? result : start_session(agent, &guard->session);
}

static void catch_up(struct agent *agent)
{
    struct guard *guard = agent->state;

    rundown_lock_catch_up(&guard->lock);
}

/* False if clrlens is gone. One that is only stopped has its sessions still, and needs the guard.
 */
static bool attend(struct agent *agent, struct channel *channel)
{
    struct guard *guard = agent->state;
    bool has_told = false;

    channel->allows_silence = true;
    while (!agent->is_exiting && channel_wait(channel, agent->wake_fd)) {
        eventfd_read(agent->wake_fd, &(eventfd_t){0});
        for (enum agent_command command; channel_next_command(channel, &command);) {
            if (command == AGENT_STOP)
                return true;
        }
        /* Until clrlens speaks, the runtime may still be writing its reply. */
        if (guard->is_dying && channel->has_heard && !TAKE_AND_RESET(has_told, true))
            channel_send(channel, AGENT_FRAME_DYING, 0, NULL);
    }
    return agent->is_exiting;
}

/*
 * The sessions of a clrlens that has died end, with a rundown, when they next have something to
 * send. The end of one more gives them all a ProcessInfo. The time of a rundown does not count.
 */
static void outlast_orphans(struct agent *agent)
{
    uint64_t session;

    if (!has_failed(runtime_start_session(agent->runtime, &endings, &session)))
        runtime_stop_session(agent->runtime, session);
    for (int checks = 0; checks < ORPHAN_CHECKS && !agent->is_exiting; checks++) {
        agent_should_stop(agent, ORPHAN_CHECK_INTERVAL);
        runtime_await_sessions(agent->runtime);
    }
}

static void serve(struct agent *agent, struct channel *channel)
{
    struct guard *guard = agent->state;
    bool was_in_order = attend(agent, channel);

    guard->has_recording_ended = true;
    if (!was_in_order)
        outlast_orphans(agent);
}

static void finish(struct agent *agent)
{
    struct guard *guard = agent->state;

    runtime_stop_session(agent->runtime, guard->session);
    runtime_watch(agent->runtime, 0); /* a thread that is in a call delays the detach */
}

static void deinit(struct agent *agent)
{
    struct guard *guard = agent->state;

    rundown_lock_deinit(&guard->lock);
}

static void deliver(struct agent *agent, const struct delivered_event *event)
{
    struct guard *guard = agent->state;

    (void)event;
    rundown_lock_note_ending(&guard->lock);
}

static void raise_unhandled(struct runtime *runtime, const struct exception *exception)
{
    struct name type = {0};

    name_add_class(&type, runtime, exception->class);
    const struct text_event event = {
        u"" OWN_PROVIDER,
        u"UnhandledException",
        UNHANDLED_EXCEPTION,
        {{u"ExceptionType", type.units, name_size(&type)},
         {u"ExceptionMessage", exception->message, (exception->length + 1) * sizeof(char16_t)}},
    };
    runtime_raise(runtime, &event);
}

/*
 * From .NET 10 on this thread holds up every pause of the process, and so the end of a session that
 * samples, unless it keeps calling the runtime.
 */
static void await_end_of_recording(struct agent *agent)
{
    struct guard *guard = agent->state;

    guard->is_dying = true;
    eventfd_write(agent->wake_fd, 1);
    for (int checks = 0; checks < DYING_CHECKS && !guard->has_recording_ended; checks++) {
        runtime_await_sessions(agent->runtime);
        poll(NULL, 0, 1);
    }
}

static void note_step(struct agent *agent, enum runtime_step step, uintptr_t subject)
{
    struct guard *guard = agent->state;
    struct exception exception;

    if (step < EXCEPTION_THROWN) {
        rundown_lock_note_step(&guard->lock, step, subject);
    } else if (throws_note_step(&guard->throws, step, subject, &exception) &&
               !guard->has_recording_ended) {
        raise_unhandled(agent->runtime, &exception);
        await_end_of_recording(agent);
    }
}

const struct job guard_job = {.prepare = prepare,
                              .catch_up = catch_up,
                              .serve = serve,
                              .finish = finish,
                              .deinit = deinit,
                              .deliver = deliver,
                              .note_step = note_step};
