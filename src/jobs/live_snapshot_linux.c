#include "jobs/live_snapshot.h"

#include "capture/ipc/commands.h"
#include "capture/process/budget.h"
#include "capture/snapshot/core_writer.h"
#include "clr/runtimes.h"

/* For the copy of its page tables, and a little for the suspension. */
static int64_t pause_of_fork(const struct process *process)
{
    return (int64_t)(1 + process->resident_bytes / (50 * MB)) * MILLISECOND;
}

static struct error *take(const struct heap_capture_settings *settings, struct ipc_client *client,
                          struct forked_memory **forked)
{
    if (client->is_native_aot)
        return error_refused("%s is a Native AOT program, which loads no profiler", client->label);
    TRY(ipc_greet(client));
    if (!runtime_has(client->runtime.major, RUNTIME_IS_READ_FROM_MEMORY))
        return error_refused("a snapshot needs .NET %u or later, and %s runs on an older one",
                             first_runtime_with(RUNTIME_IS_READ_FROM_MEMORY), client->label);
    TRY(pause_budget_check(settings->pauses, "a snapshot", pause_of_fork(&client->process)));
    TRY(ipc_await_death(client, forked_memory_create(client, settings->walk.is_forced, forked)));
    pause_budget_spend(settings->pauses, (*forked)->memory.pause);
    notify(client->observer, NOTICE_DETAIL, "Forked %s, with a pause of %s", client->label,
           human_duration((*forked)->memory.pause).text);
    return NULL;
}

/* Whatever went wrong in reading a copy that has ended, that is the cause, or the process's end. */
static struct error *explain(struct ipc_client *client, struct forked_memory *forked,
                             struct error *error)
{
    struct error *loss =
        error && error->kind != ERROR_CANCELLED ? forked_memory_check(forked) : NULL;

    if (!loss)
        return error;
    error_destroy(error);
    return forked_memory_explain(forked, client, loss);
}

static struct forked_memory *forked_of(const struct snapshot_input *input)
{
    return CONTAINER_OF(input->memory, struct forked_memory, memory);
}

struct error *live_snapshot_open(const struct heap_capture_settings *settings,
                                 struct ipc_client *client, struct snapshot_input *input)
{
    const struct snapshot_options options = {settings->symbols.dac, settings->live.target.timeout,
                                             client->observer};
    struct forked_memory *forked;

    TRY(take(settings, client, &forked));
    *input = (struct snapshot_input){forked->label, &settings->symbols, &forked->memory};
    return explain(client, forked, snapshot_open(input->memory, &options, &input->snapshot));
}

/* `is_worth_repeating` is set if the runtime may have been caught halfway through a change. */
static struct error *read_graph(const struct heap_capture_settings *settings,
                                struct ipc_client *client, struct heap_graph *graph,
                                bool *is_worth_repeating)
{
    CLEANUP(snapshot_input_deinit) struct snapshot_input input = {0};
    struct error *error = live_snapshot_open(settings, client, &input)
                              ?: explain(client, forked_of(&input),
                                         snapshot_input_graph(&input, RELEASE_HEAP, graph));
    CLEANUP(error_cleanup)
    struct error *loss = input.memory ? forked_memory_check(forked_of(&input)) : NULL;

    *is_worth_repeating = input.memory && !loss &&
                          (error ? error->kind == ERROR_FAILED : graph->why_incomplete != NULL);
    return error;
}

/* A suspension stops managed code, but not a thread that is loading or unloading an assembly. */
struct error *live_snapshot_graph(const struct heap_capture_settings *settings,
                                  struct ipc_client *client, struct heap_graph *graph)
{
    bool is_worth_repeating;
    struct error *error = read_graph(settings, client, graph, &is_worth_repeating);

    if (!is_worth_repeating)
        return error;
    notify(client->observer, NOTICE_DETAIL, "Taking another snapshot: %s",
           error ? error->message : graph->why_incomplete);
    error_destroy(error);
    heap_graph_deinit(graph);
    return read_graph(settings, client, graph, &is_worth_repeating);
}

static struct error *check_disk(const struct ipc_client *client, const struct outfile *file)
{
    uint64_t needed = client->process.private_bytes;

    if (!file->target || disk_room(file->fd) >= needed)
        return NULL;
    return error_hint(error_new("cannot write %s: the core takes at least %s, and there is only %s "
                                "to spare",
                                file->path, human_bytes(needed).text,
                                human_bytes(disk_room(file->fd)).text),
                      "The disk is full: free some space, or write to another disk.");
}

struct error *live_snapshot_core(const struct heap_capture_settings *settings,
                                 struct ipc_client *client, struct outfile *file, int64_t *pause)
{
    CLEANUP(forked_memory_cleanup) struct forked_memory *forked = NULL;

    TRY(settings->walk.is_forced ? NULL : check_disk(client, file));
    TRY(take(settings, client, &forked));
    *pause = forked->memory.pause;
    return explain(client, forked, core_write(forked, client->observer, file));
}
