#include "capture/etw/heap_walk.h"

#include "base/clock.h"
#include "capture/etw/requests.h"
#include "capture/etw/stream.h"
#include "capture/eventpipe/unloading.h"
#include "clr/unloading.h"

#define TIME_TO_RESPOND (5 * SECOND)
#define DEFAULT_BUFFER (1024 * MB)

/* After a process has answered, and its events have been flushed. */
#define TIME_FOR_RUNDOWN (2 * ETW_FLUSH_INTERVAL)
#define TIME_FOR_WALK (5 * SECOND)

#define DURING_THE_WALK "during the heap walk"

struct etw_walk {
    struct ipc_client *client;
    struct heap_sink *sink;
    struct etw_stream stream;
    uint64_t events;
    uint64_t objects;
    bool has_ended;
    bool is_rundown_over;
    bool has_collectibles;
    bool has_unloaded;
};

static void etw_walk_deinit(struct etw_walk *walk)
{
    etw_stream_deinit(&walk->stream);
}

static struct error *on_assembly(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct etw_walk *walk = context;
    bool is_listed = strcmp(event->type->provider, CLR_RUNDOWN) == 0;

    *(is_listed ? &walk->has_collectibles : &walk->has_unloaded) |=
        (fields[0].uint & ASSEMBLY_IS_COLLECTIBLE) != 0;
    return NULL;
}

static struct error *on_rundown_end(void *context, const struct event *event,
                                    const struct value *fields)
{
    (void)event, (void)fields;
    ((struct etw_walk *)context)->is_rundown_over = true;
    return NULL;
}

static const struct subscription subscriptions[] = {
    {CLR_RUNDOWN, "AssemblyDCEnd", on_assembly, {"AssemblyFlags"}},
    {CLR_RUNTIME, "AssemblyLoad", on_assembly, {"AssemblyFlags"}},
    {CLR_RUNTIME, "AssemblyUnload", on_assembly, {"AssemblyFlags"}},
    {CLR_RUNDOWN, "DCEndComplete", on_rundown_end},
    {0},
};

/* Dispatches what has come, but nothing after `*is_over`. It gives NULL only then, or at the end.
 */
static struct error *receive(struct etw_walk *walk, const bool *is_over)
{
    const struct event *event;

    while (!*is_over) {
        TRY(etw_stream_next(&walk->stream, &event));
        if (!event)
            break;
        walk->events += !event_is_loss(event);
        TRY(dispatch(&walk->sink->dispatcher, event));
        walk->sink->follow(walk->sink, &walk->objects, &walk->has_ended);
    }
    return NULL;
}

static struct error *silence(const struct etw_walk *walk)
{
    return error_hint(error_of_kind(ERROR_TIMEOUT, "%s sent no ETW events within %s",
                                    walk->client->label, human_duration(TIME_TO_RESPOND).text),
                      "It may not be a .NET process, or have one older than .NET Framework 4.5. It "
                      "may be frozen, held by a debugger, or in another container. Or it was "
                      "started with COMPlus_ETWEnabled=0.");
}

static bool has_died(const struct etw_walk *walk)
{
    return exit_watch_check(&walk->client->exit, &(struct process_end){0});
}

/*
 * Receives until the process has answered and `*is_over`. Its last event may be lost, so it is also
 * enough that no object has come for `quiet_time` since the answer.
 */
static struct error *ask(struct etw_walk *walk, const struct etw_request *requests, size_t count,
                         const bool *is_over, int64_t quiet_time)
{
    struct etw_session *session = walk->stream.session;
    int64_t heard_at = 0;

    TRY(session->request(session, requests, count));
    for (;;) {
        uint64_t objects_before = walk->objects;
        struct error *receiving = receive(walk, is_over);
        TRY(receiving == AGAIN ? NULL : receiving);
        if (walk->has_ended)
            return NULL;

        /* A walk may well take longer than the timeout. */
        struct error *asking = session->outcome(session);
        int64_t now = clock_monotonic();
        if (asking == AGAIN || walk->objects > objects_before)
            heard_at = now;
        if (asking != AGAIN && error_is(asking, ERROR_TIMEOUT) && walk->objects > 0)
            error_destroy(TAKE(asking));
        TRY(asking == AGAIN ? NULL : asking);
        heard_at = heard_at ?: now;
        if (!asking && (*is_over || has_died(walk) || now - heard_at >= quiet_time))
            return NULL;
        if (walk->events == 0 && now - session->start >= TIME_TO_RESPOND)
            return silence(walk);
        TRY(loop_sleep(walk->client->loop, ETW_POLL_INTERVAL));
    }
}

/* The loader's rundown names the modules, and its end shows that all before it has come. */
static struct error *list_modules_after(struct etw_walk *walk, struct etw_request first)
{
    const struct etw_request requests[] = {
        first, etw_runtime_request(CLR_RUNDOWN, KEYWORD_LOADER | RUNDOWN_AT_END, LEVEL_VERBOSE)};

    walk->is_rundown_over = false;
    return ask(walk, requests, ARRAY_SIZE(requests), &walk->is_rundown_over, TIME_FOR_RUNDOWN);
}

/* See clr/unloading.h. */
static struct error *await_unloading(struct etw_walk *walk, bool is_forced)
{
    struct etw_request collect = etw_runtime_request(
        CLR_RUNTIME, KEYWORD_LOADER | KEYWORD_GC_HEAP_COLLECT, LEVEL_INFORMATIONAL);

    collect.pause = FINALIZING_TIME;
    tell_of_collecting_first(walk->client);
    for (int collections = 0, quiet = 0; quiet < QUIET_COLLECTIONS; collections++) {
        if (collections == MOST_COLLECTIONS)
            return refuse_while_unloading(walk->client, is_forced);
        TRY(list_modules_after(walk, collect));
        quiet = TAKE_AND_RESET(walk->has_unloaded, false) ? 0 : quiet + 1;
    }
    return NULL;
}

/*
 * Older runtimes walk the heap in every collection for as long as they are asked to, and we may be
 * far behind with their events. So the request is taken back at the answer, which follows the walk.
 */
static struct error *take_walk(struct etw_walk *walk)
{
    const uint64_t keywords = KEYWORDS_HEAP_WALK | KEYWORD_GC_SURVIVAL;
    struct etw_request no_more = etw_runtime_request(CLR_RUNTIME, KEYWORD_GC, LEVEL_INFORMATIONAL);

    no_more.needs_answers = true;
    const struct etw_request requests[] = {
        etw_runtime_request(CLR_NATIVE, keywords, LEVEL_INFORMATIONAL),
        etw_runtime_request(CLR_RUNTIME, keywords, LEVEL_INFORMATIONAL),
        no_more,
    };
    notify(walk->client->observer, NOTICE_PROGRESS, "Waiting while %s walks its heap",
           walk->client->label);
    return ask(walk, requests, ARRAY_SIZE(requests), &walk->has_ended, TIME_FOR_WALK);
}

static struct error *finish(struct etw_walk *walk)
{
    struct error *error;

    TRY(etw_stream_stop(&walk->stream));
    TRY(walk->sink->work_ahead(walk->sink));
    while ((error = receive(walk, &(bool){false})) == AGAIN)
        TRY(loop_sleep(walk->client->loop, ETW_POLL_INTERVAL));
    walk->sink->info.lost_events = walk->stream.losses.events;
    walk->sink->info.damaged_parts = walk->stream.losses.buffers;
    return error;
}

static struct error *start(struct etw_walk *walk, uint64_t buffer_bytes)
{
    struct ipc_client *client = walk->client;
    const struct etw_options options = {
        {(uint32_t)client->process.pid}, 1, buffer_bytes, client->timeout, .has_one_stream = true};
    const struct source_options source = {&walk->sink->catalog, client->observer,
                                          .without_stacks = true};
    struct etw_session *session;

    notify(client->observer, NOTICE_DETAIL, "Starting an ETW session with buffers of up to %s",
           human_bytes(buffer_bytes).text);
    TRY(dispatcher_subscribe(&walk->sink->dispatcher, subscriptions, walk));
    TRY(etw_session_start(&options, client->observer, &session));
    walk->sink->info = (struct source_info){
        .format = "etl", .start_utc = clock_utc() - (clock_monotonic() - session->start)};
    return etw_stream_init(&walk->stream, session, &options, &source, NULL);
}

struct error *etw_walk_heap(struct ipc_client *client, const struct heap_walk_options *options,
                            struct heap_sink *sink)
{
    CLEANUP(etw_walk_deinit) struct etw_walk walk = {client, sink};

    TRY(start(&walk, options->buffer_bytes ?: DEFAULT_BUFFER));
    /* A runtime describes each type once, and forgets only when it is enabled without that keyword.
     */
    TRY(list_modules_after(&walk,
                           etw_runtime_request(CLR_RUNTIME, KEYWORD_GC, LEVEL_INFORMATIONAL)));
    if (walk.has_collectibles)
        TRY(await_unloading(&walk, options->is_forced));
    TRY(take_walk(&walk));
    TRY(finish(&walk));
    if (walk.has_ended || !has_died(&walk))
        return NULL;

    struct error *death = ipc_hung_up(client, DURING_THE_WALK);
    client->has_told_death = sink->info.is_cut = true;
    if (walk.objects > 0)
        notify_error(client->observer, TAKE(death));
    return death;
}
