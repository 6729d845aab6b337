#include "watch/tracer.h"

#include "base/clock.h"
#include "session/backends/eventpipe.h"

#define BUFFER_BYTES (32 * MB)

/* Calls the operation of each part that has it. */
#define FOR_ALL_PARTS(tracer, operation, ...)                                                      \
    vec_for_each (part_, &(tracer)->parts)                                                         \
    TRY((*part_)->operations->operation ? (*part_)->operations->operation(*part_, ##__VA_ARGS__)   \
                                        : NULL)

struct error *tracer_add(struct tracer *tracer, struct tracer_part *part)
{
    struct error *error = vec_push(&tracer->parts, part);

    part->tracer = tracer;
    if (error)
        part->operations->destroy(part);
    return error;
}

static void tracer_deinit(struct tracer *tracer)
{
    vec_for_each (part, &tracer->parts)
        (*part)->operations->destroy(*part);
    vec_deinit(&tracer->parts);
    live_cleanup(&tracer->live);
    catalog_deinit(&tracer->catalog);
    plan_deinit(&tracer->plan);
}

static struct error *obey_messages(struct tracer *tracer)
{
    CLEANUP(received_message_deinit) struct received_message received = {0};
    struct error *error;

    while (!(error = message_receive(tracer->socket, &received)))
        FOR_ALL_PARTS(tracer, obey, &received.message);
    return error == AGAIN ? NULL : error;
}

static struct error *take_events(struct tracer *tracer)
{
    for (const struct event *event;;) {
        TRY(live_next(tracer->live, &event));
        if (!event)
            return NULL;
        if (live_mixer(tracer->live)->giver == tracer->shared_feed) {
            FOR_ALL_PARTS(tracer, take, event);
        } else {
            FOR_ALL_PARTS(tracer, take_other, event);
        }
    }
}

static struct error *follow(struct tracer *tracer)
{
    CLEANUP(watcher_stop) struct watcher messages = {0};

    struct mixer *mixer = live_mixer(tracer->live);

    tracer->shared_feed = mixer_first_feed(mixer);
    FOR_ALL_PARTS(tracer, start);
    TRY(message_send(tracer->socket, &(struct message){MESSAGE_TRACER_STARTED}));
    while (!live_has_ended(tracer->live)) {
        if (!messages.is_started) {
            TRY(obey_messages(tracer));
            watcher_start(&messages, live_loop(tracer->live), tracer->socket, POLLIN, NO_DEADLINE);
        }
        TRY(live_wait(tracer->live, NO_DEADLINE));
        TRY(take_events(tracer));
        /* Without it no new code would have a name. */
        if (!mixer_has_feed(mixer, tracer->shared_feed))
            live_stop(tracer->live);
        FOR_ALL_PARTS(tracer, tend);
    }
    FOR_ALL_PARTS(tracer, finish);
    return NULL;
}

/* A process that ends is the daemon's news to tell. */
static struct error *unless_gone(struct error *error)
{
    if (error_is(error, ERROR_GONE))
        error_destroy(TAKE(error));
    return error_context(error, "cannot trace it for now");
}

struct error *tracer_run(const struct process *process, int socket, struct observer *observer,
                         struct error *(*join)(void *context, struct tracer *tracer), void *context)
{
    const struct live_settings settings = {.target.pids = {{process->pid}, 1}};
    struct caller caller = {observer};
    CLEANUP(tracer_deinit)
    struct tracer tracer = {
        .plan = {.observer = observer, BUFFER_BYTES, RUNDOWN_ONLY_OPENING},
        .observer = observer,
        .socket = socket,
    };
    const struct runtime_feed_options options = {&tracer.plan,
                                                 {&tracer.catalog, .lends_stacks = true}};

    TRY(live_create(&(struct live_options){&settings, &caller}, &tracer.live));
    TRY(live_add(tracer.live, eventpipe_backend_create(&options)));
    TRY(unless_gone(live_connect(tracer.live)));
    if (live_target(tracer.live)->process.start_ticks != process->start_ticks)
        return NULL;
    return unless_gone(join(context, &tracer) ?: live_start(tracer.live) ?: follow(&tracer));
}
