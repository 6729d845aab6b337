/*
 * The agent's own session gets no rundown, so an ordinary one runs beside it for the names of
 * methods. Where the agent cannot load, an ordinary session takes the samples too.
 */
#include "cli/alloc_capture.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "analysis/reports/leaks.h"
#include "base/clock.h"
#include "capture/agent/feed.h"
#include "capture/agent/load.h"
#include "capture/agent/startup.h"
#include "capture/ipc/commands.h"
#include "cli/heap_answers.h"
#include "session/trace_input.h"

enum {
    FIRST_WITH_HANDLES = 7, /* versions of .NET */
    FIRST_WITH_RANDOM_SAMPLES = 10,
};

#define SETTING(name) offsetof(struct alloc_settings, name)

const struct flag alloc_capture_flags[] = {
    {.group = target_flags, .offset = SETTING(recorder.live.target)},
    {"output", 'o', "FILE", flag_string, SETTING(recorder.output),
     "where to save the trace (default PROGRAM_DATE_TIME.nettrace)"},
    {"duration", 0, "TIME", flag_duration, SETTING(recorder.live.duration), "stop after this long"},
    {"native", 0, NULL, flag_switch, SETTING(wants_native),
     "take native frames too, from the runtime's allocator down to the host"},
    {"frames", 0, "N", flag_limit, SETTING(report.frames),
     "how many frames of a stack text shows; 0 for all"},
    {.group = print_flags, .offset = SETTING(print)},
    {0},
};

/* It must not be moved. */
struct capture {
    const struct alloc_settings *settings;
    struct recorder recorder;
    struct agent_request request;
    struct agent_startup startup;
    struct ipc_client client;
    struct plan fallback;
    struct buffer directory;
};

static void capture_deinit(struct capture *capture)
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

static struct error *make_request(struct capture *capture, struct ipc_client *client)
{
    const struct alloc_settings *settings = capture->settings;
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
static struct error *do_without_agent(const struct capture *capture, struct error *reason)
{
    const struct alloc_settings *settings = capture->settings;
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

static struct error *add_agent(struct capture *capture)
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

static struct error *add_late_fallback(struct capture *capture, struct ipc_client *client)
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

/* The recording takes over the first client's socket. */
static struct error *copy_client(struct ipc_client *copy, const struct ipc_client *client)
{
    *copy = *client;
    if (client->has_socket &&
        (copy->socket_file = fcntl(client->socket_file, F_DUPFD_CLOEXEC, 0)) < 0) {
        copy->has_socket = false;
        return error_os(errno, "cannot copy a descriptor");
    }
    return NULL;
}

/* The agent comes after the opening rundown, during which it could neither start nor leave. */
static struct error *start(struct capture *capture)
{
    struct live *live = &capture->recorder.live;
    int64_t duration = live->settings->duration;
    bool has_agent = capture->settings->via != SAMPLE_VIA_EVENTPIPE;
    struct error *failure;

    TRY(recorder_connect(&capture->recorder));
    TRY(copy_client(&capture->client, &live->target.client));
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

static struct error *record(struct capture *capture, struct invocation *invocation)
{
    struct recorder *recorder = &capture->recorder;

    TRY(recorder_init(recorder, &capture->settings->recorder, &invocation->caller));
    TRY(plan_names(&recorder->live.plan));
    recorder->has_other_feeds = true;
    recorder->live.request.keeps_off_stdout |= capture->settings->print.format != FORMAT_TEXT;
    TRY(start(capture));
    recorder_announce(recorder);
    return recorder_run(recorder);
}

static struct error *explain_no_walk(const struct report *report, const char *path)
{
    if (!leaks_has_samples(report))
        return report_missing(report->kind);
    return error_hint(
        error_new("%s holds no heap walk, so what holds the objects is not known", path),
        "'clrlens leaks TARGET' walks the heap when it is stopped, so the process "
        "must still run then: give a --duration that ends first. "
        "'clrlens report alloc %s' shows what was allocated.",
        file_to_paste(path));
}

struct error *alloc_print(const struct alloc_settings *settings, const struct report_kind *kind,
                          const struct words *paths, struct observer *observer)
{
    static const struct trace_settings every_event;
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(report_cleanup) struct report *report = NULL;
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(trace_input_init(&input, &every_event, TRACE_STACKS, observer));
    TRY(trace_input_open(&input, paths));
    TRY(report_create(kind, &input.trace, &settings->report, &report));
    TRY(trace_input_read(&input));
    if (report_is_empty(report) && settings->walks_heap)
        return explain_no_walk(report, paths->items[0]);
    if (report_is_empty(report))
        notify(observer, NOTICE_WARNING, "the process allocated too little for a single sample");
    TRY(printer_init(&printer, &settings->print));
    return report_write(report, printer.table);
}

struct error *alloc_capture(const struct alloc_settings *settings, const struct report_kind *kind,
                            struct invocation *invocation)
{
    CLEANUP(capture_deinit) struct capture capture = {settings};
    struct recorder *recorder = &capture.recorder;
    struct stat file;

    TRY(live_conclude(&recorder->live, record(&capture, invocation)));
    if (!recorder->recording.current || recording_saved(&recorder->recording).bytes == 0 ||
        is_standard_stream(recorder->path) || stat(recorder->path, &file) != 0 ||
        !S_ISREG(file.st_mode))
        return NULL;
    if (settings->walks_heap && recorder->has_ended_early) {
        notify(invocation->observer, NOTICE_INFO,
               "'clrlens report alloc %s' shows what was allocated.",
               file_to_paste(recorder->path));
        return NULL;
    }
    return alloc_print(settings, kind, &(struct words){{recorder->path}, 1}, invocation->observer);
}
