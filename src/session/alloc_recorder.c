/*
 * The agent's own session gets no rundown, so an ordinary one runs beside it for the names of
 * methods. Where the agent cannot load, an ordinary session takes the samples too.
 */
#include "session/alloc_recorder.h"

#include <errno.h>
#include <libgen.h>

#include "base/clock.h"
#include "capture/agent/feed.h"
#include "capture/agent/load.h"
#include "capture/ipc/commands.h"

enum {
    FIRST_WITH_HANDLES = 7, /* versions of .NET */
    FIRST_WITH_RANDOM_SAMPLES = 10,
};

void alloc_recorder_deinit(struct alloc_recorder *capture)
{
    ipc_client_deinit(&capture->client);
    agent_startup_deinit(&capture->startup);
    recorder_deinit(&capture->recorder);
    plan_deinit(&capture->fallback);
    buffer_deinit(&capture->directory);
}

static struct error *plan_names(struct plan *plan)
{
    const struct eventpipe_provider names = {
        CLR_RUNTIME, KEYWORD_JIT | KEYWORD_LOADER | KEYWORD_IL_TO_NATIVE_MAP, LEVEL_VERBOSE};

    plan->has_agent = true;
    TRY(vec_push(&plan->helpers, CLR_RUNTIME));
    return provider_list_add(&plan->providers, names);
}

static struct error *make_request(struct alloc_recorder *capture, struct ipc_client *client)
{
    const struct sampling_settings *settings = capture->settings;
    struct runtime_info info;

    TRY(ipc_runtime_info(client, &info));
    if (settings->walks_heap && info.major < FIRST_WITH_HANDLES)
        return error_hint(error_new("%s runs on a .NET before 7, where objects cannot be followed",
                                    client->label),
                          "'clrlens heap suspects' shows what holds memory, and 'clrlens alloc' "
                          "where it is allocated.");
    capture->request = (struct agent_request){
        .job = AGENT_JOB_SAMPLING,
        .options = (info.major >= FIRST_WITH_RANDOM_SAMPLES ? AGENT_SAMPLES_RANDOMLY : 0) |
                   (settings->wants_native ? AGENT_NATIVE_FRAMES : 0) |
                   (settings->is_exact ? AGENT_COUNTS_ALL : 0) |
                   (settings->walks_heap ? AGENT_WALKS_HEAP : 0),
    };
    return NULL;
}

/* Passes the reason on, unless EventPipe may stand in. */
static struct error *do_without_agent(const struct alloc_recorder *capture, struct error *reason)
{
    const struct sampling_settings *settings = capture->settings;
    struct observer *observer = capture->recorder.live.mixer.observer;

    if (reason->kind != ERROR_FAILED || reason->errnum == EBUSY)
        return reason;
    if (settings->via == SAMPLE_VIA_AGENT || settings->is_exact || settings->walks_heap)
        return error_context(reason, "cannot load the agent");
    notify_error(observer, error_context(reason, "cannot load the agent"));
    notify(
        observer, NOTICE_WARNING,
        "sampling through plain EventPipe instead: there will be no live bytes, %sno exact count "
        "of large objects, and no more than 100 frames of a stack",
        settings->wants_native ? "no native frames, " : "");
    return NULL;
}

static struct error *add_agent(struct alloc_recorder *capture)
{
    struct recorder *recorder = &capture->recorder;
    struct ipc_client *client = &capture->client;
    struct feed *feed;
    int channel;

    /* The recording may put that off until its events are read, and the agent cannot wait. */
    if (client->listener)
        TRY(ipc_resume(client));
    if (recorder->live.request.command)
        TRY(agent_startup_accept(&capture->startup, client, &capture->request, &channel));
    else
        TRY(agent_load(client, &capture->request, &channel));
    agent_startup_deinit(&capture->startup);

    buffer_puts(&capture->directory, recorder->path);
    char *path = capture->directory.failed ? NULL : (char *)buffer_string(&capture->directory);
    TRY(agent_feed_create(client, channel, &capture->request, dirname(path), &recorder->catalog,
                          &feed));
    return mixer_add(&recorder->live.mixer, feed);
}

static struct error *add_late_fallback(struct alloc_recorder *capture, struct ipc_client *client)
{
    struct live *live = &capture->recorder.live;
    struct runtime_feed_options options = live->feed_options;
    struct feed *feed;

    capture->fallback = (struct plan){
        .samples_allocations = true,
        .buffer_bytes = live->plan.buffer_bytes,
        .rundown = RUNDOWN_NEVER,
    };
    options.plan = &capture->fallback;
    TRY(runtime_feed_create(client, &options, &feed));
    return mixer_add(&live->mixer, feed);
}

/* The agent comes after the opening rundown, during which it could neither start nor leave. */
static struct error *start(struct alloc_recorder *capture)
{
    struct live *live = &capture->recorder.live;
    int64_t duration = live->settings->duration;
    bool has_agent = capture->settings->via != SAMPLE_VIA_EVENTPIPE;
    struct error *failure;

    TRY(recorder_connect(&capture->recorder));
    TRY(ipc_client_copy(&live->target.client, &capture->client));
    TRY(make_request(capture, &capture->client));
    if (has_agent && live->request.command &&
        (failure = agent_startup_offer(&capture->startup, &capture->client))) {
        TRY(do_without_agent(capture, failure));
        has_agent = false;
    }
    live->plan.samples_allocations = !has_agent;
    TRY(recorder_begin(&capture->recorder));
    TRY(mixer_settle(&live->mixer));
    mixer_keep_receiving(&live->mixer, true);
    failure = has_agent ? add_agent(capture) : NULL;
    mixer_keep_receiving(&live->mixer, false);
    if (failure)
        TRY(do_without_agent(capture, failure) ?: add_late_fallback(capture, &capture->client));
    live->stop_at = duration ? deadline_after(duration) : NO_DEADLINE;
    return NULL;
}

struct error *alloc_recorder_init(struct alloc_recorder *capture,
                                  const struct sampling_settings *settings, struct caller *caller)
{
    *capture = (struct alloc_recorder){settings};
    TRY(recorder_init(&capture->recorder, &settings->recorder, caller));
    capture->recorder.has_other_feeds = true;
    return plan_names(&capture->recorder.live.plan);
}

struct error *alloc_recorder_run(struct alloc_recorder *capture)
{
    TRY(start(capture));
    recorder_announce(&capture->recorder);
    return recorder_run(&capture->recorder);
}
