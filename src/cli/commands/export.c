#include <ctype.h>

#include "cli/command.h"
#include "cli/output.h"
#include "jobs/export.h"

struct settings {
    struct export_settings export;
    const char *output;
    bool has_format;
};

/* The filters have a --to as well. A time starts with a digit, and no format does. */
static struct error *flag_to(const struct flag *flag, const char *text, void *setting)
{
    struct settings *settings = setting;
    struct time_limit *limit = &settings->export.trace.to;

    if (isdigit((unsigned char)*text) || *text == '.') {
        limit->is_given = true;
        return flag_duration(flag, text, &limit->time);
    }
    if (TAKE_AND_RESET(settings->has_format, true))
        return error_hint(error_usage("'%s' would be a second format", text),
                          "Export once for each. A second --to may only be a time, such as 12s.");
    return flag_choice(flag, text, &settings->export.format);
}

static const struct flag flags[] = {
    {"to", 0, "FORMAT", flag_to, 0,
     "folded, speedscope, chromium or pprof; --to TIME, below, may be given too",
     (const char *const[]){"folded", "speedscope", "chromium", "pprof", NULL}},
    {"metric", 0, "METRIC", flag_listed, offsetof(struct settings, export.metric),
     "cpu, wall, alloc, live, exceptions, contention or heap", .lister = export_metric_at},
    {"by-thread", 0, NULL, flag_switch, offsetof(struct settings, export.by_thread),
     "for speedscope: a profile for each thread, in time order"},
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write, or - for standard output; by default beside FILE"},
    {.group = trace_flags, .offset = offsetof(struct settings, export.trace)},
    {.group = dac_flags, .offset = offsetof(struct settings, export.trace.symbols)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *paths = &invocation->arguments.operands;
    enum export_format format = settings->export.format;
    struct output_request output = {settings->output, paths->items[0], export_extension(format),
                                    format == EXPORT_PPROF ? "a pprof profile is binary" : NULL};
    CLEANUP(outfile_deinit) struct outfile file = {0};

    if (!settings->has_format)
        return error_usage("export needs --to folded, speedscope, chromium or pprof");
    if (settings->export.by_thread && format != EXPORT_SPEEDSCOPE && format != EXPORT_CHROMIUM)
        return error_hint(error_usage("--by-thread is for speedscope"),
                          "To export one thread in this format, pick it with --tid.");
    TRY(output_open(&file, &output));
    return export_files(paths, &settings->export, &file, invocation->observer);
}

const struct command export_command = {
    .name = "export",
    .operands = "FILE...",
    .summary = "Convert a trace or a heap for speedscope, Perfetto, pprof or flame graphs",
    .examples = "clrlens export app.nettrace --to speedscope\n"
                "clrlens export app.nettrace --to chromium --from 10s --to 12s\n"
                "clrlens export app.nettrace --to pprof --metric alloc -o alloc.pb.gz\n"
                "clrlens export app.gcdump --to folded -o - | flamegraph.pl > heap.svg",
    .details =
        "Without --metric, a heap dump gives heap, which is its dominator tree. A trace gives wall "
        "for chromium and --by-thread, and otherwise the first metric that it has samples of. "
        "Chromium also shows collections, the JIT, and the application's Start and Stop events.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
