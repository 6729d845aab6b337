#include "base/outfile.h"
#include "base/units.h"
#include "cli/command.h"
#include "formats/nettrace/transcriber.h"
#include "model/widen.h"
#include "session/trace_files.h"

enum {
    EVENTS_BETWEEN_PROGRESS = 1 << 21
};

struct settings {
    const char *output;
    struct words offsets;
    struct words manifests;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write; - is standard output"},
    {.group = offset_flags, .offset = offsetof(struct settings, offsets)},
    {.group = manifest_flags, .offset = offsetof(struct settings, manifests)},
    {0},
};

struct merge {
    struct catalog catalog;
    struct trace_files files;
    struct source *source;
    struct outfile out;
    struct transcriber transcriber;
    struct buffer wide_payload;
    uint64_t events;
};

static void merge_deinit(struct merge *merge)
{
    buffer_deinit(&merge->wide_payload);
    transcriber_deinit(&merge->transcriber);
    outfile_deinit(&merge->out);
    source_destroy(merge->source);
    trace_files_deinit(&merge->files);
    catalog_deinit(&merge->catalog);
}

static struct error *transcribe_widened(struct merge *merge, struct event event)
{
    TRY(widen_pointers(&event, &merge->wide_payload));
    return transcribe(&merge->transcriber, &event);
}

static struct error *write_events(struct merge *merge, struct observer *observer)
{
    const struct catalog *catalog = &merge->catalog;
    const struct source_info *info = &merge->source->info;
    uint32_t only_pid = catalog->processes.count == 1 ? catalog_pid(catalog, 0) : 0;

    TRY(transcriber_init(&merge->transcriber, &merge->out.pending, catalog, info, only_pid));
    for (;;) {
        const struct event *event;
        struct error *error = source_next(merge->source, &event);
        if (UNLIKELY(error))
            return trace_files_blame(&merge->files, error);
        if (!event)
            return transcriber_finish(&merge->transcriber, info);
        TRY(event->pointer_size == sizeof(uint64_t) ? transcribe(&merge->transcriber, event)
                                                    : transcribe_widened(merge, *event));
        TRY(outfile_drain(&merge->out));
        if (!event_is_loss(event) && ++merge->events % EVENTS_BETWEEN_PROGRESS == 0)
            notify(observer, NOTICE_PROGRESS, "Merged %s events", human_count(merge->events).text);
    }
}

static struct error *run(struct invocation *invocation)
{
    CLEANUP(merge_deinit) struct merge merge = {0};
    const struct settings *settings = invocation->settings;
    struct observer *observer = invocation->observer;
    struct trace_files_request request = {&invocation->arguments.operands,
                                          &settings->offsets,
                                          READ_ONCE,
                                          &merge.catalog,
                                          observer,
                                          &settings->manifests};

    if (!settings->output)
        return error_usage("say where to write the merged trace, with -o FILE");
    if (is_standard_stream(settings->output) && isatty(STDOUT_FILENO))
        return error_usage("a trace is binary, and standard output is a terminal");
    TRY(outfile_init(&merge.out, settings->output));
    TRY(trace_files_open(&merge.files, &request));
    TRY(trace_files_events(&merge.files, &(struct source_options){&merge.catalog, observer},
                           &merge.source));
    TRY(write_events(&merge, observer));
    TRY(outfile_publish(&merge.out));

    trace_files_warn(&merge.files, merge.source, observer);
    notify(observer, NOTICE_INFO, "Merged %s event%s from %zu file%s into %s",
           human_count(merge.events).text, plural(merge.events), merge.files.count,
           plural(merge.files.count), merge.out.path);
    return NULL;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "FILE...",
    .summary = "Merge traces into one .nettrace file, in one order of time",
    .examples = "clrlens merge runtime.nettrace app.nettrace -o both.nettrace\n"
                "clrlens merge web.nettrace db.nettrace --offset db.nettrace=-40ms -o all.nettrace",
    .details = "Traces of one machine are aligned exactly, others by their dates. Events that "
               "several recordings of a process have in common count once. If two processes have "
               "one pid, the second shows as that pid plus 10000000.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
