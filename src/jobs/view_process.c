#include "jobs/view_process.h"

#include "analysis/viewer/process_summary.h"
#include "analysis/viewer/section.h"
#include "base/clock.h"
#include "capture/process/program.h"
#include "jobs/footprint.h"
#include "jobs/stacks.h"
#include "snapshot/footprint/measure.h"

struct parts {
    struct observer *observer;
    struct process_state state;
    struct footprint footprint;
    bool has_state;
    bool has_footprint;
};

static void parts_deinit(struct parts *parts)
{
    process_state_deinit(&parts->state);
    footprint_deinit(&parts->footprint);
}

static struct error *survive(struct parts *parts, struct error *error, const char *what,
                             bool *has_worked)
{
    *has_worked = !error;
    if (error_is(error, ERROR_CANCELLED))
        return error;
    notify_error(parts->observer, error_context(error, "the page lacks %s", what));
    return NULL;
}

static struct error *write_parts(struct parts *parts, const struct process_origin *origin,
                                 bool has_values, struct table *page)
{
    if (parts->has_state && parts->state.why_incomplete)
        notify(parts->observer, NOTICE_WARNING, "some threads or async methods may be missing: %s.",
               parts->state.why_incomplete);
    if (parts->has_state)
        TRY(state_summary_write(&parts->state, origin->input, has_values, page));
    if (parts->has_footprint)
        TRY(footprint_summary_write(&parts->footprint, origin->input, page));
    return process_origin_write(origin, page);
}

struct error *view_core(const struct snapshot_input *core, bool has_values, struct table *page,
                        bool *has_threads)
{
    const struct memory *memory = core->memory;
    struct process_origin origin = {ANY_FILE, memory->process_name, (uint32_t)memory->pid,
                                    memory->time_utc};
    CLEANUP(parts_deinit)
    struct parts parts = {core->snapshot->observer, .state.frames.has_source_names = true};

    TRY(survive(&parts, stacks_read(core, WITH_ASYNC, &parts.state), "the threads",
                &parts.has_state));
    TRY(survive(&parts, footprint_measure_core(core->snapshot, &parts.footprint),
                "the owners of memory", &parts.has_footprint));
    *has_threads = parts.has_state;
    return write_parts(&parts, &origin, has_values, page);
}

/* A process that must be stopped may be too large to stay so while its async methods are read. */
static struct error *capture_state(const struct heap_capture_settings *settings,
                                   struct ipc_client *client, struct process_state *state)
{
    struct error *error = stacks_capture(settings, client, STACKS_AUTO, WITH_ASYNC, state);

    if (!error_is(error, ERROR_REFUSED))
        return error;
    process_state_deinit(state);
    *state = (struct process_state){.frames.has_source_names = true};
    notify(client->observer, NOTICE_WARNING, "the page lacks the async methods: %s",
           error->message);
    error_destroy(error);
    return stacks_capture(settings, client, STACKS_BY_STOP, THREADS_ONLY, state);
}

struct error *view_target(const struct heap_capture_settings *settings, struct live *live,
                          const char *input, bool has_values, struct table *page)
{
    struct ipc_client *client = live_target(live);
    CLEANUP(parts_deinit)
    struct parts parts = {client->observer, .state.frames.has_source_names = true};
    CLEANUP(arena_deinit) struct arena texts = {0};
    struct program program = {0};

    error_destroy(program_describe(&client->process, &texts, &program));
    struct process_origin origin = {input, program.name, (uint32_t)client->process.pid,
                                    clock_utc()};

    TRY(survive(&parts, footprint_capture(settings, live, 0, &parts.footprint),
                "the owners of memory", &parts.has_footprint));

    struct error *error = capture_state(settings, client, &parts.state);
    TRY(parts.has_footprint ? survive(&parts, error, "the threads", &parts.has_state) : error);
    parts.has_state = !error;
    return write_parts(&parts, &origin, has_values, page);
}
