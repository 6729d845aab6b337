#include "jobs/merge.h"

#include "base/units.h"
#include "formats/nettrace/transcriber.h"
#include "model/widen.h"

enum {
    EVENTS_BETWEEN_PROGRESS = 1 << 21
};

struct merge {
    struct outfile *file;
    struct catalog catalog;
    struct trace_files files;
    struct source *source;
    struct transcriber transcriber;
    struct buffer wide_payload;
    uint64_t events;
};

static void merge_deinit(struct merge *merge)
{
    buffer_deinit(&merge->wide_payload);
    transcriber_deinit(&merge->transcriber);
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

    TRY(transcriber_init(&merge->transcriber, &merge->file->pending, catalog, info, only_pid));
    for (;;) {
        const struct event *event;
        struct error *error = source_next(merge->source, &event);
        if (UNLIKELY(error))
            return trace_files_blame(&merge->files, error);
        if (!event)
            return transcriber_finish(&merge->transcriber, info);
        TRY(event->pointer_size == sizeof(uint64_t) ? transcribe(&merge->transcriber, event)
                                                    : transcribe_widened(merge, *event));
        TRY(outfile_drain(merge->file));
        if (!event_is_loss(event) && ++merge->events % EVENTS_BETWEEN_PROGRESS == 0)
            notify(observer, NOTICE_PROGRESS, "Merged %s events", human_count(merge->events).text);
    }
}

/* Only a plain trace that can be read in full loses nothing by taking in others. */
static struct error *check_output(const struct trace_files *files, const struct outfile *output)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = &files->files[i];
        const struct words path = {{file->path}, 1};
        bool may_grow = files->count > 1 && file->format == FILE_NETTRACE && !file->archive;
        if (!may_grow || !output->target)
            TRY(outfile_check_apart(output, &path));
        else if (files->surveys[i].info.damaged_parts > 0)
            TRY(error_hint(outfile_check_apart(output, &path),
                           "It has damaged parts, which would be lost. Write to another file."));
    }
    return outfile_check_apart(output, &files->request.settings->manifests);
}

struct error *merge_files(const struct words *paths, const struct file_settings *settings,
                          struct outfile *file, struct observer *observer)
{
    CLEANUP(merge_deinit) struct merge merge = {file};
    struct trace_files_request request = {paths, settings, READ_ONCE, &merge.catalog, observer};

    TRY(trace_files_open(&merge.files, &request));
    TRY(trace_files_events(&merge.files, &(struct source_options){&merge.catalog, observer},
                           &merge.source));
    TRY(check_output(&merge.files, file));
    TRY(write_events(&merge, observer));
    TRY(outfile_publish(file));

    trace_files_warn(&merge.files, merge.source, observer);
    notify(observer, NOTICE_INFO, "Merged %s event%s from %zu file%s into %s",
           human_count(merge.events).text, plural(merge.events), merge.files.count,
           plural(merge.files.count), file->path);
    return NULL;
}
