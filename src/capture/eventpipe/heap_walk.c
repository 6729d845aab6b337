#include "capture/eventpipe/heap_walk.h"

#include "base/clock.h"
#include "capture/eventpipe/session.h"
#include "capture/eventpipe/unloading.h"
#include "capture/eventpipe/walk_buffer.h"
#include "capture/process/socket.h"
#include "clr/providers.h"
#include "clr/runtimes.h"
#include "formats/nettrace/reader.h"

/*
 * The walk's last event may be lost, so the session also stops when objects cease to come. That
 * never cuts a walk short: the thread that would obey is the one that is walking.
 */
#define QUIET_TIME SECOND

#define DURING_THE_WALK "during the heap walk"

enum {
    ALLOCATION_TICK_EVENT = 10,
    SURVIVING_RANGES_EVENT = 21,
    MOVED_RANGES_EVENT = 22
};

/*
 * A runtime describes each type once, and forgets that it has only when its provider is set up
 * without the keyword for types. This session does that, and asks for nothing that costs.
 */
static struct error *clear_type_table(struct ipc_client *client)
{
    static const struct eventpipe_provider quiet = {CLR_RUNTIME, KEYWORD_GC, LEVEL_CRITICAL};
    static const struct eventpipe_request request = {&quiet, 1, .buffer_bytes = MB};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session session = {0};

    notify(client->observer, NOTICE_DETAIL, "Clearing the runtime's table of reported types");
    TRY(eventpipe_start(&session, client, &request));
    return eventpipe_finish(&session);
}

/*
 * That session takes 100 ms. From .NET 10 on, the end of any session clears the table too. So it is
 * needed only to outlast the session of a tool that has just died, which ends within that time, and
 * to learn whether a later runtime can block.
 */
static struct error *prepare(struct ipc_client *client)
{
    unsigned major = client->runtime.major;

    if (!runtime_has(major, RUNTIME_FORGETS_TYPES) || runtime_has(major, RUNTIME_CAN_BLOCK) ||
        client->listener || !process_socket_is_idle(&client->process))
        return clear_type_table(client);
    client->newest_collect = COLLECT_EVENT_FILTER;
    return NULL;
}

static struct error *size_buffer(struct ipc_client *client, const struct heap_walk_options *options,
                                 uint64_t *bytes)
{
    struct walk_budget budget = {
        .label = client->label,
        .chosen_bytes = options->buffer_bytes,
        .room = {.bytes = UINT64_MAX},
        .can_block = eventpipe_can_block(client),
        .is_forced = options->is_forced,
    };

    if (process_refresh(&client->process)) {
        budget.heap_bytes = client->process.private_bytes;
        budget.room = process_memory_room(&client->process);
        notify(client->observer, NOTICE_DETAIL, "Its heap takes at most %s, and it has room for %s",
               human_bytes(budget.heap_bytes).text, human_bytes(budget.room.bytes).text);
    } else if (!budget.can_block) {
        notify(client->observer, NOTICE_WARNING,
               "the process is in a pid namespace that clrlens cannot see, so nothing checks that "
               "the walk fits in its memory");
    }
    TRY(walk_buffer_size(&budget, bytes));
    notify(client->observer, NOTICE_DETAIL,
           "Starting the walk with CollectTracing%u and a %sbuffer of up to %s",
           client->newest_collect, budget.can_block ? "blocking " : "", human_bytes(*bytes).text);
    return NULL;
}

static struct error *start_walk(struct eventpipe_session *session, struct ipc_client *client,
                                uint64_t buffer_bytes, uint64_t rundown_keywords)
{
    /* These come with the keywords for collections and for the generations' bounds. */
    static const uint32_t unwanted[] = {ALLOCATION_TICK_EVENT, SURVIVING_RANGES_EVENT,
                                        MOVED_RANGES_EVENT};
    static const struct eventpipe_provider runtime = {
        .name = CLR_RUNTIME,
        .keywords = KEYWORDS_HEAP_WALK | KEYWORD_GC_SURVIVAL,
        .level = LEVEL_VERBOSE,
        .event_ids = unwanted,
        .event_id_count = ARRAY_SIZE(unwanted),
    };
    struct eventpipe_request request = {
        .providers = &runtime,
        .provider_count = 1,
        .buffer_bytes = buffer_bytes,
        .rundown_keywords = rundown_keywords,
        .blocking = true,
    };

    notify(client->observer, NOTICE_PROGRESS, "Waiting while %s walks its heap", client->label);
    return eventpipe_start(session, client, &request);
}

static struct error *receive_walk(struct eventpipe_session *session, struct heap_sink *sink,
                                  uint64_t *objects)
{
    CLEANUP(input_deinit) struct input input = {.stream = &session->stream};
    CLEANUP(source_cleanup) struct source *source = NULL;
    /* In time order, the walk's end would wait for an event that an idle process never sends. */
    struct source_options options = {.catalog = &sink->catalog,
                                     .observer = session->client->observer,
                                     .any_order = true,
                                     .without_stacks = true};
    /* A session that blocks loses no end, but would drop events if stopped with its buffer full. */
    int64_t quiet_time =
        eventpipe_can_block(session->client) ? session->client->timeout : QUIET_TIME;

    session->stop_at = deadline_after(quiet_time);
    TRY(nettrace_open(&input, &options, &source));
    for (;;) {
        const struct event *event;
        uint64_t objects_before = *objects;
        bool has_ended;

        TRY(source_next(source, &event));
        if (!event)
            break;
        TRY(dispatch(&sink->dispatcher, event));
        sink->follow(sink, objects, &has_ended);
        if (has_ended && !session->is_stopping) {
            /* The runtime's sender sleeps for 100 ms before it obeys. */
            eventpipe_stop(session);
            TRY(sink->work_ahead(sink));
        } else if (*objects > objects_before) {
            session->stop_at = deadline_after(quiet_time);
        }
    }
    sink->info = source->info;
    notify(options.observer, NOTICE_DETAIL, "The session has ended after %s, with %s lost event%s",
           human_bytes(session->bytes_read).text, human_count(sink->info.lost_events).text,
           plural(sink->info.lost_events));
    return NULL;
}

/*
 * One session both triggers and receives the walk. With two, the buffer would drain meanwhile, but
 * the pause is longer, and before .NET 10 stopping either of them walks the heap again.
 */
static struct error *try_walk(struct ipc_client *client, const struct heap_walk_options *options,
                              uint64_t rundown_keywords, struct heap_sink *sink, uint64_t *objects)
{
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session session = {0};
    uint64_t buffer_bytes;

    TRY(size_buffer(client, options, &buffer_bytes));
    struct error *error = start_walk(&session, client, buffer_bytes, rundown_keywords);
    if (!error)
        error = receive_walk(&session, sink, objects);

    if (error && client->process.pid && !process_refresh(&client->process)) {
        error_destroy(error);
        return ipc_hung_up(client, DURING_THE_WALK);
    }
    if (error || !sink->info.is_cut)
        return error;
    error = ipc_await_death(client, ipc_hung_up(client, DURING_THE_WALK));
    client->has_told_death = *objects > 0 && !process_refresh(&client->process);
    if (*objects > 0)
        notify_error(client->observer, TAKE(error));
    return error;
}

/* The rundown is for the names of modules. */
static uint64_t choose_rundown(const struct ipc_client *client, bool is_unloading)
{
    uint64_t keywords = KEYWORD_LOADER | RUNDOWN_AT_END;

    if (!is_unloading || rundown_without_compiled_code(keywords, client->runtime.major))
        return keywords;
    notify(
        client->observer, NOTICE_WARNING,
        "types will have no modules: %s is unloading assemblies, so listing those could crash it",
        client->label);
    return 0;
}

struct error *eventpipe_walk_heap(struct ipc_client *client,
                                  const struct heap_walk_options *options, struct heap_sink *sink)
{
    int64_t deadline = deadline_after(client->timeout);
    uint64_t objects = 0;
    bool is_unloading;

    TRY(eventpipe_await_unloading(client, options->is_forced, &is_unloading));
    uint64_t rundown_keywords = choose_rundown(client, is_unloading);

    /* A runtime connects to a listener before it has a heap, and until then ignores the request. */
    do {
        TRY(prepare(client));
        TRY(try_walk(client, options, rundown_keywords, sink, &objects));
    } while (objects == 0 && client->listener && source_is_complete(&sink->info) &&
             clock_monotonic() < deadline);
    return NULL;
}
