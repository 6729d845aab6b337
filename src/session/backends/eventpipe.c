#include "session/backends/eventpipe.h"

#include <inttypes.h>

#include "base/wording.h"

struct eventpipe_backend {
    struct backend backend;
    struct runtime_feed_options options;
};

static const struct runtime_feed_options *options_of(struct backend *backend)
{
    return &CONTAINER_OF(backend, struct eventpipe_backend, backend)->options;
}

/* How many of the runtimes before this one have its pid, each in a container of its own. */
static uint32_t count_namesakes(const struct backend *backend, const struct ipc_client *client)
{
    uint32_t count = 0;

    for (struct ipc_client **other = backend->context->targets.items; *other != client; other++)
        count += (*other)->process.inner_pid == client->process.inner_pid;
    return client->listener ? 0 : count;
}

static struct error *admit(struct backend *backend, struct ipc_client *client)
{
    struct runtime_feed_options options = *options_of(backend);
    struct source_options *source = &options.source;
    uint32_t inner_pid = (uint32_t)client->process.inner_pid;
    struct feed *feed;

    options.is_launched = backend->context->launch.command;
    source->machine = count_namesakes(backend, client);
    if (source->machine > 0) {
        uint32_t pid = inner_pid + source->machine * PID_STEP, process;
        TRY(catalog_intern_process(source->catalog, 0, pid, &process));
        TRY(catalog_alias_process(source->catalog, source->machine, inner_pid, process));
        notify(client->observer, NOTICE_WARNING,
               "%s has the pid %" PRIu32
               " in its container, like one before it, and shows as %" PRIu32,
               client->label, inner_pid, pid);
    }
    return runtime_feed_create(client, &options, &feed)
               ?: mixer_add(&backend->context->mixer, feed);
}

static struct error *start(struct backend *backend)
{
    vec_for_each (target, &backend->context->targets)
        TRY(admit(backend, *target));
    return mixer_await_start(&backend->context->mixer);
}

static void explain(struct backend *backend, struct gaps *gaps)
{
    uint64_t lost = TAKE_AND_RESET(gaps->lost_events, 0);
    uint64_t wanted = options_of(backend)->plan->buffer_bytes;
    uint64_t size = first_target(backend)->buffer_bytes ?: wanted;

    if (lost > 0)
        notify(backend->context->observer, NOTICE_WARNING,
               "%s event%s lost, since the process's buffer of %s was full. %s, or record fewer "
               "events.",
               human_count(lost).text, lost == 1 ? " was" : "s were", human_bytes(size).text,
               size < wanted ? "It has no memory for a larger one: raise its limit"
                             : reword("Raise the buffer size"));
}

struct backend *eventpipe_backend_create(const struct runtime_feed_options *options)
{
    static const struct backend_operations operations = {
        .start = start,
        .admit = admit,
        .explain = explain,
        .destroy = backend_free,
    };
    struct eventpipe_backend *eventpipe = malloc(sizeof(*eventpipe));

    if (!eventpipe)
        return NULL;
    *eventpipe = (struct eventpipe_backend){{&operations}, *options};
    return &eventpipe->backend;
}
