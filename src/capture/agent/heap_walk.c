#include "capture/agent/heap_walk.h"

#include "base/file.h"
#include "formats/nettrace/reader.h"

/*
 * Only the walk tells how many objects there are, so its size is judged from the process's. It
 * takes 32 bytes for an object and 12 for a reference: twice a heap of the smallest objects, and
 * about half of a usual one.
 */
static uint64_t largest_walk(const struct agent_walk *walk)
{
    return 2 * walk->session.resident_bytes;
}

static uint64_t usual_walk(const struct agent_walk *walk)
{
    return walk->session.resident_bytes / 2;
}

struct error *agent_walk_prepare(struct agent_walk *walk, struct ipc_client *client,
                                 const char *directory)
{
    TRY(agent_session_open(&walk->session, client,
                           (struct agent_request){.job = AGENT_JOB_HEAP_WALK}));
    return agent_walk_find_room(walk, directory);
}

struct error *agent_walk_find_room(struct agent_walk *walk, const char *directory)
{
    const char *const directories[] = {temporary_directory(), "/var/tmp", directory, NULL};
    struct spool *spool = &walk->spool;

    TRY(spool_open(spool, directories, largest_walk(walk)));
    if (spool->room < usual_walk(walk))
        return error_hint(error_new("the heap walk may take up to %s, and %s has only %s to spare",
                                    human_bytes(largest_walk(walk)).text, spool->directory,
                                    human_bytes(spool->room).text),
                          "Set TMPDIR to a directory with more room.");
    if (spool->room < largest_walk(walk))
        notify(walk->session.client->observer, NOTICE_WARNING,
               "%s has %s to spare, and a heap of small objects would need up to %s",
               spool->directory, human_bytes(spool->room).text,
               human_bytes(largest_walk(walk)).text);
    return NULL;
}

static struct error *replay(struct spool *spool, struct observer *observer, struct heap_sink *sink)
{
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    const struct source_options options = {
        .catalog = &sink->catalog, .observer = observer, .any_order = true, .without_stacks = true};

    TRY(spool_replay(spool, &input.stream));
    TRY(nettrace_open(&input, &options, &source));
    for (;;) {
        const struct event *event;
        uint64_t objects;
        bool has_ended;

        TRY(observer_check(observer));
        TRY(source_next(source, &event));
        if (!event)
            break;
        TRY(dispatch(&sink->dispatcher, event));
        sink->follow(sink, &objects, &has_ended);
    }
    sink->info = source->info;
    return NULL;
}

struct error *agent_walk_run(struct agent_walk *walk, struct heap_sink *sink)
{
    struct observer *observer = walk->session.client->observer;
    struct error *error = agent_session_command(&walk->session, AGENT_START)
                              ?: spool_fill(&walk->spool, &walk->session.stream, observer);

    /* At once: after a failure, this is what lets the process go on. */
    agent_session_deinit(&walk->session);
    if (error)
        return error;
    notify(observer, NOTICE_DETAIL, "The agent has left, after sending %s to a file in %s",
           human_bytes(walk->spool.size).text, walk->spool.directory);
    return replay(&walk->spool, observer, sink);
}

void agent_walk_deinit(struct agent_walk *walk)
{
    agent_session_deinit(&walk->session);
    spool_deinit(&walk->spool);
}
