#include "cli/command.h"
#include "cli/console.h"
#include "cli/output.h"
#include "jobs/export.h"
#include "jobs/recorder.h"

enum trace_format {
    TRACE_FORMAT_NETTRACE,
    TRACE_FORMAT_SPEEDSCOPE,
    TRACE_FORMAT_CHROMIUM,
};

struct settings {
    struct recorder_settings recorder;
    enum trace_format format;
};

static struct error *flag_rundown(const struct flag *flag, const char *text, void *setting)
{
    bool is_wanted;

    TRY(flag_switch(flag, text, &is_wanted));
    *(enum rundown_choice *)setting = is_wanted ? RUNDOWN_ALWAYS : RUNDOWN_NEVER;
    return NULL;
}

static const struct flag flags[] = {
    {"event", 0, "GLOB,...", flag_words, offsetof(struct settings, recorder.events),
     "record the runtime's events with these names, such as 'Exception*'"},
    {.group = recorder_flags, .offset = offsetof(struct settings, recorder)},
    {.group = kernel_flags, .offset = offsetof(struct settings, recorder.kernel)},
    {"via", 0, "eventpipe|lttng|etw", flag_choice, offsetof(struct settings, recorder.live.route),
     "what carries the runtime's events (default eventpipe); lttng is for Linux, etw for Windows",
     (const char *const[]){"eventpipe", "lttng", "etw", NULL}},
    {"manifest", 0, "FILE", flag_words, offsetof(struct settings, recorder.manifests),
     "with --via etw: also record the providers of this ETW manifest; may be repeated"},
    {.group = lttng_flags, .offset = offsetof(struct settings, recorder.lttng)},
    {"rundown", 0, NULL, flag_rundown, offsetof(struct settings, recorder.rundown),
     "record the names of methods; =false leaves frames without names"},
    {"format", 0, "FORMAT", flag_choice, offsetof(struct settings, format),
     "NetTrace, or Speedscope or Chromium to write that file too, beside the trace",
     (const char *const[]){"NetTrace", "Speedscope", "Chromium", NULL}},
    {0},
};

/* The trace is saved by now, so a failure is only a warning, and Ctrl-C ends the program again. */
static void convert(const char *path, enum trace_format format, struct observer *observer)
{
    const struct words paths = {{path}, 1};
    const struct export_settings settings = {
        .format = format == TRACE_FORMAT_SPEEDSCOPE ? EXPORT_SPEEDSCOPE : EXPORT_CHROMIUM,
        .by_thread = true,
    };
    struct output_request output = {NULL, path, export_extension(settings.format)};
    CLEANUP(outfile_deinit) struct outfile file = {0};

    console_release_interrupts();
    observer_resume(observer);
    struct error *error =
        output_open(&file, &output) ?: export_files(&paths, &settings, &file, observer);
    if (error)
        notify_error(observer, error_context(error, "cannot convert the trace"));
}

static struct error *check_backends(const struct recorder_settings *settings)
{
    const struct lttng_settings *lttng = &settings->lttng;

    if (settings->kernel.frequency && !settings->kernel.cpu)
        return error_usage("--frequency needs --cpu");
    if (settings->manifests.count > 0 && settings->live.route != VIA_ETW)
        return error_usage("--manifest needs --via etw");
    if (settings->live.route == VIA_LTTNG &&
        (settings->live.follows || settings->live.target.pids.count > 1))
        return error_hint(error_usage("--via lttng records one process"),
                          "Record each alone, and use 'clrlens merge'.");
    if (settings->live.route == VIA_LTTNG)
        return NULL;
    if (lttng->native)
        return error_hint(error_usage("--native needs --via lttng"),
                          "'record --cpu' and 'alloc --native' have native frames without it.");
    if (lttng->is_forced)
        return error_usage("--force needs --via lttng");
    return lttng->kept_directory ? error_usage("--keep-ctf needs --via lttng") : NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(recording_outcome_deinit) struct recording_outcome outcome = {0};

    if (settings->format != TRACE_FORMAT_NETTRACE && settings->recorder.output &&
        is_stream(settings->recorder.output))
        return error_usage("--format reads the trace back, so -o must name a file");
    TRY(check_backends(&settings->recorder));
    struct error *result = record_target(&settings->recorder, &invocation->caller, &outcome);
    TRY(recording_settle(&outcome, result, &invocation->caller));
    if (settings->format != TRACE_FORMAT_NETTRACE)
        convert(outcome.path, settings->format, invocation->observer);
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .operands = "TARGET",
    .summary = "Record a process's events, with their stacks, into a .nettrace file",
    .examples =
        "clrlens record -p 1234 --duration 30s\n"
        "clrlens record -p 1234 --profile requests --duration 30s\n"
        "clrlens record -p 1234 --cpu --os\n"
        "clrlens record --event 'Exception*' --providers MyCompany-Shop -- dotnet Shop.dll\n"
        "clrlens record --via lttng --event 'Exception*' --keep-ctf shop-ctf -- dotnet Shop.dll\n"
        "clrlens record -n Shop --profile alloc --ring 100MB --stop-when 'Depth == 2'",
    .details =
        "TARGET is -p, -n, --diagnostic-port, or -- COMMAND to trace it from its first "
        "instruction. The flags of 'dotnet-trace collect' work. Without a choice of events, "
        "the profiles are dotnet-common and dotnet-sampled-thread-time, with waits for locks. "
        "With --cpu or --os only collections are added; add --profile dotnet-common for exceptions "
        "and the rest.",
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
