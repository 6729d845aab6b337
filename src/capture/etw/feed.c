/* It waits for the opening requests, runs, waits for the closing rundown, and gives what is left.
 */
#include "capture/etw/feed.h"

#include "base/clock.h"
#include "capture/etw/requests.h"
#include "capture/etw/stream.h"
#include "capture/eventpipe/unloading.h"
#include "capture/masking/masker.h"
#include "clr/providers.h"

struct unnamed_provider {
    struct guid guid;
    size_t place; /* in the plan */
};

struct etw_feed {
    struct feed feed;
    struct etw_feed_options options;
    struct etw_stream stream;
    struct etw_requests requests;
    VEC(struct unnamed_provider) unnamed;
    struct masker masker;
    struct watcher timer;
    struct error *failure;
    bool is_stop_due;
};

static struct etw_feed *etw_of(struct feed *feed)
{
    return CONTAINER_OF(feed, struct etw_feed, feed);
}

static bool have_all_ended(const struct etw_feed *etw)
{
    struct process_end end;

    for (size_t i = 0; i < etw->options.session.pid_count; i++) {
        if (!exit_watch_check(&etw->options.targets[i]->exit, &end))
            return false;
    }
    return true;
}

static bool has_any_crashed(const struct etw_feed *etw)
{
    struct process_end end;

    for (size_t i = 0; i < etw->options.session.pid_count; i++) {
        if (exit_watch_check(&etw->options.targets[i]->exit, &end) && end.is_crash)
            return true;
    }
    return false;
}

/* A process that is slow to answer may yet send events, and the kernel does anyway. */
static struct error *await_requests(struct etw_feed *etw)
{
    struct error *error = etw->stream.session->outcome(etw->stream.session);

    if (error != AGAIN && error_is(error, ERROR_TIMEOUT))
        notify_error(etw->options.source.observer, TAKE(error));
    return error;
}

static struct error *take_step(struct etw_feed *etw)
{
    struct etw_session *session = etw->stream.session;
    struct feed *feed = &etw->feed;

    TRY(await_requests(etw));
    if (feed->state == FEED_CONNECTING) {
        feed->state = FEED_RUNNING;
    } else if (feed->state == FEED_STOPPING || have_all_ended(etw)) {
        feed->state = FEED_STOPPED;
        return etw_stream_stop(&etw->stream);
    } else if (etw->is_stop_due) {
        feed->state = FEED_STOPPING;
        return session->request(session, etw->requests.closing.items, etw->requests.closing.count);
    }
    return NULL;
}

static void on_timer(struct watcher *timer)
{
    struct etw_feed *etw = CONTAINER_OF(timer, struct etw_feed, timer);
    struct feed *feed = &etw->feed;
    struct error *error = feed->state < FEED_STOPPED ? take_step(etw) : NULL;

    if (error && error != AGAIN) {
        *(feed->state == FEED_CONNECTING ? &feed->failure_to_start : &etw->failure) = error;
        feed->state = FEED_STOPPED;
    }
    timer_start(timer, etw->options.targets[0]->loop, deadline_after(ETW_POLL_INTERVAL));
}

/* The plan picks events by the name of their provider. */
static void name_providers(struct etw_feed *etw)
{
    vec_for_each (unnamed, &etw->unnamed) {
        const char *name = descriptions_provider(&etw->stream.decoder.descriptions, &unnamed->guid);
        if (name)
            etw->options.plan->providers.all.items[unnamed->place].name = name;
    }
}

static void warn_at_end(const struct etw_feed *etw)
{
    const struct etl_decoder *decoder = &etw->stream.decoder;
    struct observer *observer = etw->options.source.observer;

    etl_decoder_warn_of_stacks(decoder, observer);
    if (decoder->late_events > 0)
        notify(
            observer, NOTICE_WARNING,
            "ETW delivered %s event%s too late to be put in time order, so they show a later time",
            human_count(decoder->late_events).text, plural(decoder->late_events));
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct etw_feed *etw = etw_of(feed);
    const struct event *found;

    TRY(TAKE(etw->failure));
    struct error *error = etw_stream_next(&etw->stream, &found);
    *etw->options.losses = etw->stream.losses;
    feed->damaged_parts = etw->stream.losses.buffers;
    TRY(error);
    if (!found) {
        feed->state = FEED_ENDED;
        feed->is_cut = has_any_crashed(etw);
        warn_at_end(etw);
        return NULL;
    }
    name_providers(etw);
    *event = *found;
    feed->complete_until = event->time += feed->start;
    return masker_apply(&etw->masker, event);
}

static void stop(struct feed *feed)
{
    etw_of(feed)->is_stop_due = true;
}

static void destroy(struct feed *feed)
{
    struct etw_feed *etw = etw_of(feed);

    watcher_stop(&etw->timer);
    etw_stream_deinit(&etw->stream);
    etw_requests_deinit(&etw->requests);
    vec_deinit(&etw->unnamed);
    masker_deinit(&etw->masker);
    error_destroy(etw->failure);
    error_destroy(feed->failure_to_start);
    free(etw);
}

/* See clr/unloading.h. A process that cannot be asked through its pipe is traced all the same. */
static bool is_any_unloading(const struct etw_feed_options *options)
{
    bool is_any = false;

    for (size_t i = 0; i < options->session.pid_count; i++) {
        struct ipc_client *target = options->targets[i];
        bool has_seen = false;
        if (target->lacks_pipe || target->listener)
            continue;
        CLEANUP(error_cleanup)
        struct error *error = eventpipe_look_for_unloading(target, &has_seen);
        if (error || !has_seen)
            continue;
        warn_of_unnamed_code(target);
        is_any = true;
    }
    return is_any;
}

static struct error *start(struct etw_feed *etw)
{
    const struct etw_feed_options *options = &etw->options;
    const struct provider_list *providers = &options->plan->providers;
    struct etw_session *session;

    for (size_t i = 0; i < providers->all.count; i++) {
        struct unnamed_provider unnamed = {.place = i};
        if (guid_parse(providers->all.items[i].name, &unnamed.guid))
            TRY(vec_push(&etw->unnamed, unnamed));
    }
    etw->requests.spares_compiled_code =
        plan_needs_names(options->plan) && is_any_unloading(options);
    TRY(etw_session_start(&options->session, options->source.observer, &session));
    TRY(etw_stream_init(&etw->stream, session, &options->session, &options->source,
                        options->manifests));
    etw->feed.start = session->start;
    TRY(etw_requests_init(&etw->requests, options->plan, &etw->stream.decoder.descriptions));
    return session->request(session, etw->requests.opening.items, etw->requests.opening.count);
}

struct error *etw_feed_create(const struct etw_feed_options *options, struct feed **feed)
{
    const struct plan *plan = options->plan;
    struct etw_feed *etw;

    TRY_ALLOC(etw = malloc(sizeof(*etw)));
    *etw = (struct etw_feed){
        {next, stop, destroy, "ETW"},
        *options,
        .masker = {plan->follows_calls, plan_was_given(plan, DIAGNOSTIC_SOURCE), plan->is_unmasked},
        .timer = {on_timer},
    };

    struct error *error = start(etw);
    if (error) {
        destroy(&etw->feed);
        return error;
    }
    timer_start(&etw->timer, options->targets[0]->loop, 0);
    *feed = &etw->feed;
    return NULL;
}
