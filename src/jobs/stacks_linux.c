#include "jobs/stacks.h"

#include "base/clock.h"
#include "base/wording.h"
#include "capture/snapshot/stopped_memory.h"
#include "clr/runtimes.h"
#include "jobs/live_snapshot.h"
#include "jobs/snapshot_frames.h"

/* A runtime that waits for one of its threads spins, so its use of CPU is no sign of progress. */
#define LONGEST_SUSPENDING (5 * SECOND)

/* A process that is stopped waits for the DAC, and for the walk. That takes a second for this. */
#define LONGEST_SILENCE_IN_STOP (5 * SECOND)
#define LARGEST_HEAP_IN_STOP (256 * MB)
#define USUAL_STOP SECOND

static struct error *read_state(const struct snapshot_input *input, enum state_extent extent,
                                struct process_state *state)
{
    CLEANUP(snapshot_frames_deinit) struct snapshot_frames frames = {0};

    TRY(snapshot_frames_init(&frames, input, &state->frames));
    TRY(snapshot_read_state(input->snapshot, &frames.namer, extent, state));
    const char *why = input->memory->why_incomplete ?: input->snapshot->defect;
    return why ? intern_text(&state->texts, why, &state->why_incomplete) : NULL;
}

struct error *stacks_read(const struct snapshot_input *input, enum state_extent extent,
                          struct process_state *state)
{
    return error_context(read_state(input, extent, state), "%s", input->name);
}

static struct error *read_copy(const struct heap_capture_settings *settings,
                               struct ipc_client *client, enum state_extent extent,
                               struct process_state *state)
{
    CLEANUP(snapshot_input_deinit) struct snapshot_input input = {0};

    TRY(live_snapshot_open(settings, client, &input));
    return stacks_read(&input, extent, state);
}

static struct error *check_stop_is_brief(const struct snapshot_input *input)
{
    uint64_t bytes = 0;

    vec_for_each (region, &input->snapshot->regions)
        bytes += region->end - region->start;
    if (bytes <= LARGEST_HEAP_IN_STOP)
        return NULL;
    return error_hint(
        error_refused("%s would stay stopped while its heap of %s is read, perhaps for seconds",
                      input->name, human_bytes(bytes).text),
        "%s", reword("Ask for the threads alone, or choose the stop as the route."));
}

static struct error *read_stopped(const struct heap_capture_settings *settings,
                                  struct ipc_client *client, enum stacks_route route,
                                  enum state_extent extent, struct process_state *state)
{
    const struct snapshot_options options = {settings->symbols.dac, LONGEST_SILENCE_IN_STOP,
                                             client->observer};
    CLEANUP(snapshot_input_deinit)
    struct snapshot_input input = {client->label, &settings->symbols};

    if (!client->process.pid)
        return error_refused("%s cannot be stopped from outside its pid namespace", client->label);
    TRY(stopped_memory_create(&client->process, client->observer, &input.memory));
    TRY(error_context(snapshot_open(input.memory, &options, &input.snapshot), "%s", input.name));
    if (route == STACKS_AUTO && extent == WITH_ASYNC)
        TRY(check_stop_is_brief(&input));
    return stacks_read(&input, extent, state);
}

static struct error *stop_and_tell(const struct heap_capture_settings *settings,
                                   struct ipc_client *client, enum stacks_route route,
                                   enum state_extent extent, struct process_state *state)
{
    int64_t start = clock_monotonic();

    TRY(pause_budget_check(settings->pauses, "a stop", USUAL_STOP));
    struct error *error = read_stopped(settings, client, route, extent, state);
    int64_t pause = clock_monotonic() - start;
    pause_budget_spend(settings->pauses, pause);
    TRY(error);
    notify(client->observer, NOTICE_INFO, "Stopped %s for %s to read its stacks.", client->label,
           human_duration(pause).text);
    return NULL;
}

static struct error *try_copy(const struct heap_capture_settings *settings,
                              struct ipc_client *client, enum state_extent extent,
                              struct process_state *state)
{
    int64_t timeout = TAKE_AND_RESET(client->timeout, MIN(client->timeout, LONGEST_SUSPENDING));

    client->is_timeout_strict = true;
    struct error *error = read_copy(settings, client, extent, state);
    client->is_timeout_strict = false;
    client->timeout = timeout;
    return error;
}

/* A stop cannot help with a runtime that the DAC does not read. */
static bool may_stop_instead(const struct ipc_client *client, const struct error *error)
{
    return error->kind != ERROR_CANCELLED && error->kind != ERROR_GONE && !client->is_native_aot &&
           (!client->runtime.major ||
            runtime_has(client->runtime.major, RUNTIME_IS_READ_FROM_MEMORY));
}

struct error *stacks_capture(const struct heap_capture_settings *settings,
                             struct ipc_client *client, enum stacks_route route,
                             enum state_extent extent, struct process_state *state)
{
    if (route == STACKS_BY_SNAPSHOT)
        return read_copy(settings, client, extent, state);
    if (route == STACKS_BY_STOP)
        return stop_and_tell(settings, client, route, extent, state);

    struct error *error = try_copy(settings, client, extent, state);
    if (!error || !may_stop_instead(client, error))
        return error;
    notify(client->observer, NOTICE_INFO, "No snapshot can be used: %s", error->message);
    error_destroy(error);
    bool has_source_names = state->frames.has_source_names;
    process_state_deinit(state);
    *state = (struct process_state){.frames.has_source_names = has_source_names};
    return stop_and_tell(settings, client, route, extent, state);
}
