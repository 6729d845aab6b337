#include "cli/heap_capture.h"

#include "analysis/heap/builder.h"
#include "base/clock.h"
#include "capture/ipc/commands.h"
#include "capture/process/program.h"
#include "cli/console.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

static const char *const routes[] = {
    [ROUTE_AUTO] = "auto",
    [ROUTE_EVENTPIPE] = "eventpipe",
    NULL,
};

static struct error *flag_buffer_size(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_size_mb(flag, text, setting));
    return *(uint64_t *)setting >= MB ? NULL : error_usage("it must be at least 1 MB");
}

#define SETTING(name) offsetof(struct heap_capture_settings, name)

const struct flag heap_capture_flags[] = {
    {.group = target_flags, .offset = SETTING(target)},
    {"via", 0, "ROUTE", flag_choice, SETTING(route),
     "auto (the default), or eventpipe, which loads no code into the process.", routes},
    {"buffersize", 0, "MB", flag_buffer_size, SETTING(walk.buffer_bytes),
     "The most that EventPipe may buffer inside the process (default: enough for its heap)."},
    {"force", 0, NULL, flag_switch, SETTING(walk.is_forced),
     "Go ahead even if that buffer may not fit in the process's memory."},
    {"verbose", 'v', NULL, flag_switch, SETTING(is_verbose), "Show each step."},
    {0},
};

/* Joins a route to the builder. */
struct capture {
    struct heap_sink sink;
    struct heap_builder *builder;
    struct observer *observer;
    int64_t next_progress;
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
    if (progress.objects == 0 || clock_monotonic() < capture->next_progress)
        return;
    capture->next_progress = deadline_after(PROGRESS_INTERVAL);
    notify(capture->observer, NOTICE_PROGRESS, "Received %s objects, %s",
           human_count(progress.objects).text, human_bytes(progress.bytes).text);
}

/* The first question is one that costs nothing, in case the process answers only much later. */
static struct error *greet(struct target *target, struct runtime_info *runtime)
{
    struct ipc_client *client = &target->client;

    notify(client->observer, NOTICE_PROGRESS, "Waiting for %s to answer", client->label);
    TRY(target->listener ? ipc_await_start(client, runtime) : ipc_runtime_info(client, runtime));
    notify(client->observer, NOTICE_DETAIL, "Connected to %s, on .NET %s", client->label,
           *runtime->version ? runtime->version : "5 or older");
    return NULL;
}

static struct error *name_origin(const struct process *process, const struct runtime_info *runtime,
                                 struct heap_graph *graph)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct program program = {.name = runtime->assembly};
    uint32_t id;

    if (process->pid) {
        error_destroy(program_describe(process, &arena, &program));
        graph->origin.pid = (uint32_t)process->pid;
        graph->origin.resident_bytes = process->resident_bytes;
    }
    if (!program.name || !*program.name)
        return NULL;
    TRY(intern_string(&graph->strings, program.name, &id));
    graph->origin.process_name = interner_get(&graph->strings, id);
    return NULL;
}

static struct error *walk(const struct heap_capture_settings *settings, struct ipc_client *client,
                          struct heap_sink *sink)
{
    return eventpipe_walk_heap(client, &settings->walk, sink);
}

static struct error *build(struct capture *capture, const struct ipc_client *client,
                           struct heap_graph *graph)
{
    const struct heap_sink *sink = &capture->sink;
    const char *remedy = "A larger --buffersize lets the process hold the whole walk.";

    if (heap_builder_progress(capture->builder).objects == 0)
        return error_hint(
            error_new("%s sent no heap walk", client->label), "%s",
            sink->info.lost_events
                ? remedy
                : "It may be starting, shutting down, or in a no-GC region. Try again.");
    notify(capture->observer, NOTICE_PROGRESS, "Building the graph");
    TRY(heap_builder_finish(capture->builder, &sink->catalog, &sink->info, graph));
    if (graph->why_incomplete)
        notify(capture->observer, NOTICE_WARNING, "the dump is incomplete: %s. %s",
               graph->why_incomplete, sink->info.lost_events ? remedy : "Its counts are too low.");
    return NULL;
}

struct error *heap_capture(const struct heap_capture_settings *settings, struct target *target,
                           struct heap_graph *graph)
{
    struct ipc_client *client = &target->client;
    CLEANUP(capture_deinit)
    struct capture capture = {{.follow = follow}, .observer = client->observer};
    struct runtime_info runtime;

    console_set_verbose(settings->is_verbose);
    TRY(greet(target, &runtime));

    /* Its size is taken now, since the walk's buffer will add to it. */
    struct process before = client->process;
    TRY(heap_builder_create(&capture.sink.dispatcher, &capture.builder));
    TRY(walk(settings, client, &capture.sink));
    TRY(build(&capture, client, graph));
    return name_origin(&before, &runtime, graph);
}
