/* Windows has no agent, and no cleanup helper. */
#include "capture/agent/guard.h"
#include "capture/agent/heap_walk.h"
#include "capture/agent/image.h"
#include "capture/eventpipe/session_cleanup.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

const bool system_has_agent = false;

struct error *agent_walk_prepare(struct agent_walk *walk, struct ipc_client *client,
                                 const char *directory)
{
    return error_usage("the agent works only on Linux");
}

struct error *agent_walk_run(struct agent_walk *walk, struct heap_sink *sink)
{
    abort();
}

void agent_walk_deinit(struct agent_walk *walk)
{
}

void guard_begin(struct guard *guard, struct ipc_client *client, bool is_launched,
                 struct continuation then)
{
    abort();
}

void guard_note_resumed(struct guard *guard)
{
}

void guard_dismiss(struct guard *guard)
{
}

void guard_deinit(struct guard *guard)
{
}

/* No session blocks here, so one whose reader was killed ends when it next has an event to send. */

struct error *cleanup_init(struct cleanup *cleanup)
{
    return NULL;
}

void cleanup_deinit(struct cleanup *cleanup)
{
}

void cleanup_hand_over(struct cleanup_task *task)
{
    *task = (struct cleanup_task){0};
}

void cleanup_cancel(struct cleanup_task *task)
{
    *task = (struct cleanup_task){0};
}

/* The task only notes that the session is still to be stopped. */
struct error *session_cleanup_update(struct eventpipe_session *session)
{
    session->cleanup.cleanup = session->client->cleanup;
    return NULL;
}
