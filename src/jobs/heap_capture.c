#include "jobs/heap_capture.h"

#include "base/clock.h"
#include "base/wording.h"
#include "capture/agent/heap_walk.h"
#include "capture/agent/image.h"
#include "capture/agent/load.h"
#include "capture/etw/heap_walk.h"
#include "capture/etw/session.h"
#include "capture/ipc/commands.h"
#include "capture/precautions.h"
#include "capture/process/assemblies.h"
#include "capture/process/program.h"
#include "capture/process/resident.h"
#include "clr/runtimes.h"
#include "jobs/aot_heap.h"
#include "jobs/live_snapshot.h"
#include "model/heap_assembly.h"
#include "session/backends/exit_hold.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

/* For a heap of the smallest objects. Larger ones take less. */
#define PAUSE_PER_MB (3 * MILLISECOND)
#define LONG_PAUSE SECOND

/* Joins a route to the builder. */
struct capture {
    struct heap_sink sink;
    struct heap_builder *builder;
    struct observer *observer;
    const struct symbol_settings *symbols;
    struct heap_progress *progress;
    int64_t next_progress;
    bool takes_etw;
};

static void capture_deinit(struct capture *capture)
{
    heap_builder_destroy(capture->builder);
    dispatcher_deinit(&capture->sink.dispatcher);
    catalog_deinit(&capture->sink.catalog);
}

static void follow(struct heap_sink *sink, uint64_t *objects, bool *has_ended)
{
    struct capture *capture = CONTAINER_OF(sink, struct capture, sink);
    struct heap_progress progress = heap_builder_progress(capture->builder);

    *objects = progress.objects;
    *has_ended = progress.has_ended;
    if (capture->progress)
        *capture->progress = progress;
    if (progress.objects == 0 || clock_monotonic() < capture->next_progress)
        return;
    capture->next_progress = deadline_after(PROGRESS_INTERVAL);
    notify(capture->observer, NOTICE_PROGRESS, "Received %s objects, %s",
           human_count(progress.objects).text, human_bytes(progress.bytes).text);
}

static struct error *work_ahead(struct heap_sink *sink)
{
    return heap_builder_work_ahead(CONTAINER_OF(sink, struct capture, sink)->builder);
}

/* The first question is one that costs nothing, in case the process answers only much later. */
static struct error *greet(struct ipc_client *client)
{
    notify(client->observer, NOTICE_PROGRESS, "Waiting for %s to answer", client->label);
    TRY(ipc_greet(client));
    notify(client->observer, NOTICE_DETAIL, "Connected to %s, on .NET %s", client->label,
           *client->runtime.version ? client->runtime.version : "5 or older");
    return NULL;
}

static struct error *name_origin(const struct process *process, const struct runtime_info *runtime,
                                 struct heap_graph *graph)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct program program = {.name = runtime->assembly};

    if (process->pid) {
        error_destroy(program_describe(process, &arena, &program));
        graph->origin.pid = (uint32_t)process->pid;
        graph->origin.resident_bytes = process->resident_bytes;
    }
    if (!program.name || !*program.name)
        return NULL;
    return intern_text(&graph->strings, program.name, &graph->origin.process_name);
}

static int64_t pause_of_walk(uint64_t heap_bytes)
{
    return (int64_t)(heap_bytes / MB) * PAUSE_PER_MB;
}

static void announce_pause(const struct ipc_client *client, uint64_t heap_bytes)
{
    int64_t pause = pause_of_walk(heap_bytes);

    if (pause >= LONG_PAUSE)
        notify(client->observer, NOTICE_INFO,
               "With %s in use, %s may be paused for about %d s, "
               "or less if its objects are large",
               human_bytes(heap_bytes).text, client->label, (int)((pause + SECOND - 1) / SECOND));
}

static struct error *check_walk(const struct heap_capture_settings *settings,
                                const struct ipc_client *client)
{
    if (settings->walk.is_forced)
        return NULL;
    return offer_force(check_walk_is_survived(client) ?: check_room_to_walk(client));
}

static bool may_have_agent(const struct ipc_client *client)
{
    return system_has_agent && !client->is_native_aot;
}

static bool takes_etw(const struct heap_capture_settings *settings, const struct ipc_client *client)
{
    return settings->route == ROUTE_ETW || (settings->route == ROUTE_AUTO && client->lacks_pipe);
}

/*
 * The agent comes first on .NET 11 too. The blocking buffer loses nothing either, but it would keep
 * the process paused for as long as clrlens is stopped.
 */
static struct error *walk(const struct heap_capture_settings *settings, struct ipc_client *client,
                          struct heap_sink *sink)
{
    if (takes_etw(settings, client)) {
        notify(client->observer, NOTICE_INFO, "Walking the heap through ETW%s",
               client->lacks_pipe ? ", since the process has no diagnostics pipe" : "");
        announce_pause(client, client->process.private_bytes);
        return etw_walk_heap(client, &settings->walk, sink);
    }
    if (settings->route != ROUTE_EVENTPIPE &&
        (settings->route != ROUTE_AUTO || may_have_agent(client))) {
        CLEANUP(agent_walk_deinit) struct agent_walk agent = {0};
        struct error *error = agent_walk_prepare(&agent, client, settings->output_directory);
        if (!error) {
            notify(client->observer, NOTICE_INFO,
                   "Walking the heap through the agent, which cannot lose events");
            announce_pause(client, agent.session.resident_bytes);
            return agent_walk_run(&agent, sink);
        }
        if (settings->route != ROUTE_AUTO || !may_do_without_agent(error))
            return error;
        notify_error(client->observer, error_context(error, "cannot use the agent"));
        TRY(client->is_native_aot ? check_walk(settings, client) : NULL);
        notify(client->observer, NOTICE_INFO, "Walking the heap through EventPipe, which %s",
               runtime_has(client->runtime.major, RUNTIME_CAN_BLOCK) && client->has_socket
                   ? "on this runtime cannot lose events either"
                   : "buffers the walk inside the process");
    }
    announce_pause(client, client->process.private_bytes);
    return eventpipe_walk_heap(client, &settings->walk, sink);
}

static void warn_of_unnamed_types(const struct heap_graph *graph, struct observer *observer)
{
    uint32_t unnamed = heap_count_unnamed_types(graph);

    if (unnamed > 0 && graph->origin.image.base)
        aot_heap_warn_of_missing_names(graph, observer);
    else if (unnamed > 0)
        notify(observer, NOTICE_WARNING,
               "the runtime gave no name for %s of %s types. It names each only once while any "
               "trace has the Type keyword on: end that trace, and dump again.",
               human_count(unnamed).text, human_count(heap_type_count(graph)).text);
}

static struct error *finish_graph(struct capture *capture, const struct process *process,
                                  struct heap_graph *graph)
{
    CLEANUP(loaded_assemblies_deinit) struct loaded_assemblies loaded = {0};

    TRY(loaded_assemblies_init(&loaded, process));
    *heap_builder_locator(capture->builder) = (struct locator){
        .settings = capture->symbols,
        .open_live = loaded_assemblies_open,
        .context = &loaded,
        .assemblies = loaded.paths.items,
        .assembly_count = loaded.paths.count,
        .executable = loaded.executable,
    };
    return heap_builder_finish(capture->builder, &capture->sink.catalog, &capture->sink.info,
                               graph);
}

/* ETW does not say when it lost something, so any loss may have been of the walk. */
static struct error *mark_untimed_losses(const struct source_info *info, struct heap_graph *graph)
{
    uint64_t events = info->lost_events, buffers = info->damaged_parts;

    if (events == 0 && buffers == 0)
        return NULL;
    return heap_mark_incomplete(graph, "ETW lost %s event%s and %s whole buffer%s",
                                human_count(events).text, plural(events), human_count(buffers).text,
                                plural(buffers));
}

static struct error *build(struct capture *capture, const struct ipc_client *client,
                           struct heap_graph *graph)
{
    const struct heap_sink *sink = &capture->sink;
    const char *remedy = capture->takes_etw
                             ? reword("A larger buffer lets ETW hold the whole walk.")
                             : reword("A larger buffer lets the process hold the whole walk.");
    bool has_lost =
        sink->info.lost_events > 0 || (capture->takes_etw && sink->info.damaged_parts > 0);

    if (heap_builder_progress(capture->builder).objects == 0)
        return error_hint(
            error_new("%s sent no heap walk", client->label), "%s",
            has_lost ? remedy
                     : "It may be starting, shutting down, or in a no-GC region. Try again.");
    notify(capture->observer, NOTICE_PROGRESS, "Building the graph");
    TRY(finish_graph(capture, &client->process, graph));
    TRY(capture->takes_etw ? mark_untimed_losses(&sink->info, graph) : NULL);
    TRY(aot_heap_name_live(&client->process, capture->symbols, graph));
    if (graph->why_incomplete)
        notify(capture->observer, NOTICE_WARNING, "the dump is incomplete: %s. %s",
               graph->why_incomplete, has_lost ? remedy : "Its counts are too low.");
    else
        warn_of_unnamed_types(graph, capture->observer);
    return NULL;
}

static struct error *walk_and_build(const struct heap_capture_settings *settings,
                                    struct ipc_client *client, struct heap_graph *graph)
{
    CLEANUP(capture_deinit)
    struct capture capture = {{.follow = follow, .work_ahead = work_ahead},
                              .observer = client->observer,
                              .symbols = &settings->symbols,
                              .progress = settings->progress,
                              .takes_etw = takes_etw(settings, client)};

    TRY(check_walk(settings, client));

    /* Its size is taken now, since the walk's buffer will add to it. */
    struct process before = client->process;
    int64_t estimate = pause_of_walk(before.private_bytes);
    TRY(pause_budget_check(settings->pauses, "a heap walk", estimate));
    TRY(heap_builder_create(&capture.sink.dispatcher, &capture.builder));
    struct error *error = walk(settings, client, &capture.sink) ?: build(&capture, client, graph);
    pause_budget_spend(settings->pauses, graph->origin.pause ?: estimate);
    return error ?: name_origin(&before, &client->runtime, graph);
}

static struct error *read_snapshot(const struct heap_capture_settings *settings,
                                   struct ipc_client *client, struct heap_graph *graph)
{
    TRY(live_snapshot_graph(settings, client, graph));
    if (graph->why_incomplete && settings->route == ROUTE_AUTO)
        return error_new("%s", graph->why_incomplete);
    if (graph->why_incomplete)
        notify(client->observer, NOTICE_WARNING, "the dump is incomplete: %s.",
               graph->why_incomplete);
    struct heap_progress progress = {
        .objects = heap_object_count(graph), .bytes = graph->bytes, .has_ended = true};
    if (settings->progress)
        *settings->progress = progress;
    notify(client->observer, NOTICE_PROGRESS, "Read %s objects, %s",
           human_count(progress.objects).text, human_bytes(progress.bytes).text);
    return NULL;
}

/* A walk may do even after a DAC that hangs, and for a graph that fits only on disk. */
static bool may_walk_instead(const struct error *error)
{
    return error->kind != ERROR_CANCELLED && error->kind != ERROR_BUSY && error->kind != ERROR_GONE;
}

static struct error *take_best_route(const struct heap_capture_settings *settings,
                                     struct ipc_client *client, struct heap_graph *graph)
{
    struct error *error = read_snapshot(settings, client, graph);

    if (!error || !may_walk_instead(error))
        return error;
    notify(client->observer, NOTICE_INFO, "No snapshot can be used: %s", error->message);
    error_destroy(error);
    heap_graph_deinit(graph);
    return walk_and_build(settings, client, graph);
}

static struct error *dump(const struct heap_capture_settings *settings, struct ipc_client *client,
                          struct heap_graph *graph)
{
    if (takes_etw(settings, client))
        return walk_and_build(settings, client, graph);
    TRY(greet(client));
    if (settings->route == ROUTE_SNAPSHOT)
        TRY(read_snapshot(settings, client, graph));
    else if (settings->route == ROUTE_AUTO && may_have_agent(client))
        TRY(take_best_route(settings, client, graph));
    else
        TRY(walk_and_build(settings, client, graph));
    process_divide_resident(client->process.pid, graph);
    return NULL;
}

struct error *heap_connect(struct live **live, const struct heap_capture_settings *settings,
                           struct caller *caller)
{
    bool may_take_etw = settings->route == ROUTE_ETW || settings->route == ROUTE_AUTO;

    TRY(settings->route == ROUTE_ETW ? etw_check_system() : NULL);
    TRY(live_create(&(struct live_options){&settings->live, caller, .keeps_off_stdout = true,
                                           .can_do_without_pipe = may_take_etw},
                    live));
    if (settings->live.duration && !caller->command)
        return error_usage(reword("a duration needs a command to launch"));
    struct error *error = live_connect(*live);
    if (error_is(error, ERROR_CANCELLED))
        live_finish(*live);
    return error;
}

struct error *heap_await_moment(const struct heap_capture_settings *settings, struct live *live)
{
    struct ipc_client *client = live_target(live);
    char *const *command = live_context(live)->launch.command;

    if (!command)
        return client->listener ? ipc_resume(client) : NULL;
    if (!settings->live.duration && settings->route != ROUTE_EVENTPIPE && system_has_agent)
        TRY(live_add(live, exit_hold_backend_create()));
    if (!settings->live.duration)
        notify(client->observer, NOTICE_INFO,
               reword("Running %s. An interrupt dumps its heap, and ends it."), command[0]);
    TRY(live_let_run(live));
    if (live_context(live)->is_exit_held)
        notify(client->observer, NOTICE_INFO, "Holding %s at its exit.", client->label);
    return NULL;
}

struct error *heap_capture(const struct heap_capture_settings *settings, struct live *live,
                           struct heap_graph *graph)
{
    TRY(heap_await_moment(settings, live));
    return heap_conclude(live, dump(settings, live_target(live), graph));
}

struct error *heap_conclude(struct live *live, struct error *outcome)
{
    if (!outcome || live_context(live)->launch.command)
        live_finish(live);
    return outcome;
}
