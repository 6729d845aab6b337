#include "capture/agent/feed.h"

#include "base/clock.h"
#include "capture/agent/heap_walk.h"
#include "capture/backlog.h"
#include "capture/precautions.h"
#include "capture/snapshot/sampled_heap.h"
#include "capture/snapshot/walk_events.h"
#include "formats/nettrace/reader.h"

/* The agent sends every 100 ms, if it has anything. */
#define CHECK_INTERVAL (100 * MILLISECOND)
#define GREATEST_DELAY SECOND

enum {
    RECEIVE_SIZE = 256 << 10,
    READS_A_TURN = 64,
    MAX_BACKLOG = 64 << 20, /* beyond it, the agent drops samples */
};

struct agent_feed {
    struct feed feed;
    struct ipc_client *client;
    struct agent_walk walk;
    struct watcher watcher;
    int64_t complete_until; /* of what has been received */
    struct error *failure;  /* told when all that came before it has been given */

    bool may_fork;
    bool owes_snapshot; /* which takes too long for `stop` */
    const char *dac;
    struct sampled_heap heap;

    /* What is parsed: the backlog, any heap walk from its spool, and then any snapshot's graph. */
    struct stream stream;
    struct backlog backlog;
    struct stream *replay;
    struct input input;
    struct source_options options;
    struct source *source;
    int64_t time_zero;
};

static struct agent_feed *agent_of(struct feed *feed)
{
    return CONTAINER_OF(feed, struct agent_feed, feed);
}

static struct error *read_backlog(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct agent_feed *agent = CONTAINER_OF(stream, struct agent_feed, stream);

    if (backlog_size(&agent->backlog) == 0 && agent->replay)
        return agent->replay->read(agent->replay, into, capacity, size);
    return backlog_read(&agent->backlog, agent->feed.state >= FEED_STOPPED, into, capacity, size);
}

/* What follows the stop is the heap walk, if there is one. */
static bool is_spooling(const struct agent_feed *agent)
{
    return agent->feed.state == FEED_STOPPING && agent->walk.spool.directory;
}

static void hang_up(struct agent_feed *agent, struct error *failure)
{
    agent_session_deinit(&agent->walk.session);
    if (is_spooling(agent))
        error_destroy(spool_replay(&agent->walk.spool, &agent->replay));
    agent->feed.state = FEED_STOPPED;
    agent->failure = failure;
}

static struct error *receive(struct agent_feed *agent, bool waits)
{
    struct agent_session *session = &agent->walk.session;
    void *room;
    size_t size;

    TRY_ALLOC(room = backlog_room(&agent->backlog, RECEIVE_SIZE));
    TRY(waits ? session->stream.read(&session->stream, room, RECEIVE_SIZE, &size)
              : agent_session_receive(session, room, RECEIVE_SIZE, &size));
    if (is_spooling(agent))
        return spool_write(&agent->walk.spool, room, size, agent->client->observer);
    agent->backlog.bytes.size += size;
    return NULL;
}

static void take_turn(struct watcher *watcher)
{
    struct agent_feed *agent = CONTAINER_OF(watcher, struct agent_feed, watcher);
    struct agent_session *session = &agent->walk.session;
    bool is_stopping = agent->feed.state == FEED_STOPPING;
    bool has_room = is_stopping || backlog_size(&agent->backlog) < MAX_BACKLOG;
    struct error *error = NULL;

    agent_session_keep_alive(session);
    for (int i = 0; i < READS_A_TURN && has_room && !error && !session->has_ended; i++)
        error = receive(agent, false);
    if (error == AGAIN && !is_stopping)
        agent->complete_until = clock_monotonic() - GREATEST_DELAY;
    if (error == AGAIN)
        error = is_stopping
                    ? ipc_check_silence(agent->client, IPC_WHILE_WORKING, &session->heard_at)
                    : NULL;
    if (error || session->has_ended)
        hang_up(agent, error);
    else
        watcher_start(watcher, agent->client->loop, has_room ? session->channel : -1, POLLIN,
                      deadline_after(CHECK_INTERVAL));
}

static void stop_job(struct agent_feed *agent)
{
    struct ipc_client *client = agent->client;
    bool walks = is_spooling(agent) && !agent->heap.is_taken;
    /* The process may have grown since the check at the start. */
    struct error *error =
        walks && process_refresh(&client->process) ? check_room_to_walk(client) : NULL;

    if (error) {
        watcher_stop(&agent->watcher);
        hang_up(agent, error_hint(error, "The heap was not walked. Raise the limit."));
        return;
    }
    /* If that cannot be sent, the agent has left, and may have sent all first. */
    error_destroy(agent_session_command(&agent->walk.session, AGENT_STOP));
    if (walks)
        notify(client->observer, NOTICE_INFO, "Walking the heap, which pauses %s.", client->label);
}

static void stop(struct feed *feed)
{
    struct agent_feed *agent = agent_of(feed);

    if (feed->state != FEED_RUNNING)
        return;
    feed->state = FEED_STOPPING;
    agent->owes_snapshot = agent->may_fork;
    if (!agent->owes_snapshot)
        stop_job(agent);
}

static void take_snapshot(struct agent_feed *agent)
{
    CLEANUP(error_cleanup)
    struct error *error = sampled_heap_take(&agent->heap, &agent->walk.session, agent->dac);

    if (agent->feed.state != FEED_STOPPING)
        return;
    if (error)
        notify(agent->client->observer, NOTICE_INFO, "No snapshot can be used: %s", error->message);
    stop_job(agent);
}

/* In place of the agent's trace, which has ended. */
static struct error *open_graph(struct agent_feed *agent)
{
    uint32_t pid = (uint32_t)agent->client->process.inner_pid;

    agent->heap.is_taken = false;
    source_destroy(TAKE(agent->source));
    input_deinit(&agent->input);
    agent->input = (struct input){0};
    agent->time_zero = clock_monotonic();
    TRY(walk_events_create(&agent->heap.graph, pid, &agent->input.stream));
    return nettrace_open(&agent->input, &agent->options, &agent->source);
}

static struct error *read_event(struct agent_feed *agent, const struct event **event)
{
    do
        TRY(source_next(agent->source, event));
    while (*event && sampled_heap_refutes(&agent->heap, *event));
    if (*event || !agent->heap.is_taken || agent->source->info.is_cut)
        return NULL;
    return open_graph(agent) ?: source_next(agent->source, event);
}

/* The mixer tells of it. If it was the target's death, the session need not say so again. */
static struct error *take_failure(struct agent_feed *agent)
{
    struct ipc_client *client = agent->client;
    bool has_hung_up = error_is(agent->failure, ERROR_GONE) && client->hung_up_when;
    struct error *death = has_hung_up ? ipc_check_end(client, client->hung_up_when) : NULL;

    if (!death)
        return TAKE(agent->failure);
    error_destroy(TAKE(agent->failure));
    client->has_told_death = true;
    return death;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct agent_feed *agent = agent_of(feed);
    const struct event *found = NULL;

    /* The other feeds end by themselves, once the process is let go. */
    if (UNLIKELY(agent->walk.session.is_exit_held))
        stop(feed);
    if (TAKE_AND_RESET(agent->owes_snapshot, false) && feed->state == FEED_STOPPING)
        take_snapshot(agent);
    struct error *error = read_event(agent, &found);
    if (error == AGAIN) {
        feed->complete_until = MAX(feed->complete_until, agent->complete_until);
        return AGAIN;
    }
    if (error || !found) {
        feed->state = FEED_ENDED;
        feed->is_cut = !agent->source || agent->source->info.is_cut;
        return error ?: take_failure(agent);
    }
    *event = *found;
    event->time = MAX(event->time + agent->time_zero, feed->start);
    feed->complete_until = MAX(feed->complete_until, event->time);
    return NULL;
}

static void destroy(struct feed *feed)
{
    struct agent_feed *agent = agent_of(feed);

    watcher_stop(&agent->watcher);
    agent_walk_deinit(&agent->walk);
    source_destroy(agent->source);
    input_deinit(&agent->input);
    stream_destroy(agent->replay);
    sampled_heap_deinit(&agent->heap);
    backlog_deinit(&agent->backlog);
    error_destroy(agent->failure);
    free(agent);
}

static struct error *start(struct agent_feed *agent, int channel, bool walks, const char *directory)
{
    TRY(agent_session_adopt(&agent->walk.session, agent->client, channel));
    if (walks)
        TRY(agent_walk_find_room(&agent->walk, directory));

    agent->feed.start = agent->feed.complete_until = clock_monotonic();
    TRY(agent_session_command(&agent->walk.session, AGENT_START));

    /* Its first frame says that it is sampling, and has all of the trace's header. */
    do
        TRY(receive(agent, true));
    while (agent->walk.session.trace_left > 0);
    TRY(nettrace_open(&agent->input, &agent->options, &agent->source));

    /* A process in a time namespace has a clock of its own. */
    int64_t theirs = agent->source->info.start_clock, now = clock_monotonic();
    agent->time_zero = theirs <= now && theirs > now - MINUTE ? theirs : now;
    timer_start(&agent->watcher, agent->client->loop, 0);
    return NULL;
}

struct error *agent_feed_create(struct ipc_client *client, int channel,
                                const struct agent_request *request, const char *directory,
                                const char *dac, struct catalog *catalog, struct feed **feed)
{
    struct agent_feed *agent = malloc(sizeof(*agent));

    if (!agent) {
        close(channel);
        return error_no_memory();
    }
    *agent = (struct agent_feed){
        .feed = {next, stop, destroy, "the agent", FEED_RUNNING, .stops_first = true},
        .client = client,
        .watcher = {take_turn},
        .may_fork = request->options & AGENT_MAY_FORK,
        .dac = dac,
        .stream.read = read_backlog,
        .input.stream = &agent->stream,
        .options = {.catalog = catalog,
                    .any_order = true,
                    .lends_stacks = request->options & AGENT_IN_BACKGROUND},
    };
    struct error *error = start(agent, channel, request->options & AGENT_WALKS_HEAP, directory);
    if (error)
        destroy(&agent->feed);
    else
        *feed = &agent->feed;
    return error;
}
