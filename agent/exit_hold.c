#include "exit_hold.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "agent.h"
#include "base/cursor.h"
#include "clr/providers.h"

enum {
    MODULE_UNLOAD = 153,
    BEFORE_MODULE_PATH = 8 + 8 + 4 + 4, /* ModuleID, AssemblyID, ModuleFlags and Reserved1 */
};

hresult exit_hold_start(struct exit_hold *hold, struct runtime *runtime)
{
    static const struct session_provider loader = {u"" CLR_RUNTIME, KEYWORD_LOADER,
                                                   LEVEL_INFORMATIONAL};

    return runtime_start_session(runtime, &loader, &hold->session);
}

/* In a single-file program the path is only the name. */
static bool is_of_core_library(const struct delivered_event *module_event)
{
    static const char name[] = "System.Private.CoreLib.dll";
    struct cursor payload = cursor_over(module_event->payload, module_event->size);
    size_t matched = 0; /* of the path's last part; beyond the name once that differs */

    cursor_take(&payload, BEFORE_MODULE_PATH);
    for (uint16_t unit; (unit = cursor_u16(&payload));) {
        bool matches = matched < sizeof(name) && unit == name[matched];
        matched = unit == '/' ? 0 : matches ? matched + 1 : sizeof(name);
    }
    return matched == sizeof(name) - 1;
}

void exit_hold_deliver(struct exit_hold *hold, struct runtime *runtime,
                       const struct delivered_event *event, int wake_fd)
{
    if (event->id != MODULE_UNLOAD || !hold->session || !is_of_core_library(event) ||
        !runtime_provider_is(runtime, event->provider, u"" CLR_RUNTIME))
        return;
    hold->is_holding = true;
    eventfd_write(wake_fd, 1);
    while (!hold->is_released) {
        if (hold->pauses > 0)
            runtime_await_sessions(runtime);
        poll(NULL, 0, 1);
    }
}

void exit_hold_note_step(struct exit_hold *hold, enum runtime_step step)
{
    if (step == PAUSE_STARTING || step == PAUSE_OVER)
        hold->pauses += step == PAUSE_STARTING ? 1 : -1;
}

/* A runtime that exits ends the session itself. */
void exit_hold_release(struct exit_hold *hold, struct runtime *runtime)
{
    if (!atomic_exchange(&hold->is_released, true) && hold->session && !hold->is_holding)
        runtime_stop_session(runtime, hold->session);
}

static hresult prepare(struct agent *agent)
{
    return runtime_watch(agent->runtime, WATCH_UNLOADING);
}

static void serve(struct agent *agent, struct channel *channel)
{
    channel->allows_silence = true;
    while (!agent->is_exiting && channel_wait(channel, agent->wake_fd)) {
        eventfd_read(agent->wake_fd, &(eventfd_t){0});
        for (enum agent_command command; channel_next_command(channel, &command);)
            continue;
        agent_tell_of_exit(agent, channel);
    }
}

/* It lasts until clrlens hangs up. Other agents come meanwhile, and do the work. */
const struct job exit_hold_job = {.prepare = prepare, .serve = serve};
