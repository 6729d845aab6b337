#include "capture/agent/feed.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/agent/heap_walk.h"
#include "capture/record/backlog.h"
#include "formats/nettrace/reader.h"

/* The agent sends every 100 ms, if it has anything. */
#define GREATEST_DELAY SECOND

/* A signal that comes this soon after the stop is the one that caused it, sent once more. */
#define ECHO_TIME SECOND

enum {
    RECEIVE_SIZE = 1 << 20,
    MAX_BACKLOG = 64 << 20, /* beyond it, the agent drops samples */
};

struct agent_feed {
    struct feed feed;
    struct ipc_client client; /* only for its label, its timeout and its process */
    struct observer *observer;
    struct agent_walk walk;
    struct stream last_words; /* the session's stream, after the stop */
    int64_t stopped_at;
    bool is_closed;
    struct error *failure; /* told when all that came before it has been given */

    /* What is parsed: the backlog, and then any heap walk from its spool. */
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
    return backlog_read(&agent->backlog, agent->is_closed, into, capacity, size);
}

static void hang_up(struct agent_feed *agent, struct error *failure)
{
    agent_session_deinit(&agent->walk.session);
    agent->is_closed = true;
    agent->failure = failure;
    agent->feed.fd = -1;
}

static struct error *receive_from(struct agent_feed *agent, struct stream *from)
{
    void *room;
    size_t size;

    TRY_ALLOC(room = backlog_room(&agent->backlog, RECEIVE_SIZE));
    TRY(from->read(from, room, RECEIVE_SIZE, &size));
    agent->backlog.bytes.size += size;
    return NULL;
}

static struct error *receive(struct feed *feed)
{
    struct agent_feed *agent = agent_of(feed);
    struct agent_session *session = &agent->walk.session;

    if (agent->is_closed)
        return NULL;
    agent_session_keep_alive(session);
    feed->fd = backlog_size(&agent->backlog) < MAX_BACKLOG ? session->channel : -1;
    if (poll(&(struct pollfd){feed->fd, POLLIN}, 1, 0) <= 0) {
        feed->complete_until = MAX(feed->complete_until, clock_monotonic() - GREATEST_DELAY);
        return NULL;
    }

    struct error *error = receive_from(agent, &session->stream);
    if (error || session->has_ended)
        hang_up(agent, error);
    return NULL;
}

static struct error *read_last_words(struct stream *stream, void *into, size_t capacity,
                                     size_t *size)
{
    struct agent_feed *agent = CONTAINER_OF(stream, struct agent_feed, last_words);
    struct stream *from = &agent->walk.session.stream;

    for (;;) {
        struct error *error = from->read(from, into, capacity, size);
        if (!error || error->kind != ERROR_CANCELLED ||
            clock_monotonic() - agent->stopped_at > ECHO_TIME)
            return error;
        error_destroy(error);
        observer_resume(agent->observer);
    }
}

static struct error *receive_rest(struct agent_feed *agent)
{
    struct spool *spool = &agent->walk.spool;

    /* If that cannot be sent, the agent has left, and may have sent all first. */
    error_destroy(agent_session_command(&agent->walk.session, AGENT_STOP));
    if (spool->directory) {
        notify(agent->observer, NOTICE_INFO, "Walking the heap, which pauses %s.",
               agent->client.label);
        struct error *error = spool_fill(spool, &agent->last_words, agent->observer);
        error_destroy(spool_replay(spool, &agent->replay));
        return error;
    }
    while (!agent->walk.session.has_ended)
        TRY(receive_from(agent, &agent->last_words));
    return NULL;
}

static struct error *stop(struct feed *feed)
{
    struct agent_feed *agent = agent_of(feed);

    agent->client.observer = agent->observer;
    agent->stopped_at = clock_monotonic();
    if (!agent->is_closed)
        hang_up(agent, receive_rest(agent));
    return NULL;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct agent_feed *agent = agent_of(feed);
    const struct event *found;

    event->type = NULL;
    struct error *error = source_next(agent->source, &found);
    if (error && error->errnum == EAGAIN) {
        error_destroy(error);
        return NULL;
    }
    if (error || !found) {
        feed->has_ended = true;
        feed->is_cut = agent->source->info.is_cut;
        return error ?: TAKE(agent->failure);
    }
    *event = *found;
    event->time = MAX(event->time + agent->time_zero, feed->start);
    feed->complete_until = MAX(feed->complete_until, event->time);
    return NULL;
}

static void destroy(struct feed *feed)
{
    struct agent_feed *agent = agent_of(feed);

    agent_walk_deinit(&agent->walk);
    source_destroy(agent->source);
    input_deinit(&agent->input);
    stream_destroy(agent->replay);
    backlog_deinit(&agent->backlog);
    error_destroy(agent->failure);
    free(agent);
}

static struct error *start(struct agent_feed *agent, int channel, bool walks, const char *directory)
{
    TRY(agent_session_adopt(&agent->walk.session, &agent->client, channel));
    if (walks)
        TRY(agent_walk_find_room(&agent->walk, directory));

    agent->feed.start = agent->feed.complete_until = clock_monotonic();
    TRY(agent_session_command(&agent->walk.session, AGENT_START));

    /* Its first frame says that it is sampling, and has all of the trace's header. */
    do
        TRY(receive_from(agent, &agent->walk.session.stream));
    while (agent->walk.session.trace_left > 0);
    TRY(nettrace_open(&agent->input, &agent->options, &agent->source));

    /* A process in a time namespace has a clock of its own. */
    int64_t theirs = agent->source->info.start_clock, now = clock_monotonic();
    agent->time_zero = theirs <= now && theirs > now - MINUTE ? theirs : now;

    /* From here on a signal means "stop", which is for the mixer's owner to say. */
    agent->client.observer = NULL;
    return NULL;
}

struct error *agent_feed_create(const struct ipc_client *client, int channel,
                                const struct agent_request *request, const char *directory,
                                struct catalog *catalog, struct feed **feed)
{
    struct agent_feed *agent = malloc(sizeof(*agent));

    if (!agent) {
        close(channel);
        return error_no_memory();
    }
    *agent = (struct agent_feed){
        .feed = {receive, next, stop, destroy, .label = "the agent", .fd = channel,
                 .waits_to_stop = true},
        .client = *client,
        .observer = client->observer,
        .last_words.read = read_last_words,
        .stream.read = read_backlog,
        .input.stream = &agent->stream,
        .options = {.catalog = catalog, .any_order = true},
    };
    struct error *error = start(agent, channel, request->options & AGENT_WALKS_HEAP, directory);
    if (error)
        destroy(&agent->feed);
    else
        *feed = &agent->feed;
    return error;
}
