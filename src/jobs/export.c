#include "jobs/export.h"

#include "base/file.h"
#include "base/units.h"
#include "base/wording.h"
#include "jobs/exporter.h"

static const struct format {
    const char *extension;
    tree_writer *write;
    const char *advice; /* on opening it */
} formats[] = {
    [EXPORT_FOLDED] = {".folded", folded_write, "flamegraph.pl draws it."},
    [EXPORT_SPEEDSCOPE] = {".speedscope.json", speedscope_write, "Open it at speedscope.app."},
    [EXPORT_CHROMIUM] = {".chromium.json", chromium_write, "Open it at ui.perfetto.dev."},
    [EXPORT_PPROF] = {".pb.gz", pprof_write, "Open it with 'go tool pprof -http=localhost:'."},
};

static void exporter_deinit(struct exporter *exporter)
{
    call_tree_deinit(&exporter->profile.tree);
    trace_input_deinit(&exporter->input);
}

void exporter_describe(struct exporter *exporter, struct profile_origin origin)
{
    exporter->profile.origin = origin;
    exporter->subject.metric = origin.metric;
    exporter->subject.caveat = origin.caveat;
    exporter->subject.start_utc = origin.start_utc;
    exporter->subject.duration = origin.duration;
    exporter->subject.period = origin.period;
}

static struct error *write_export(struct exporter *exporter, struct observer *observer)
{
    const struct export_settings *settings = exporter->settings;
    const struct metric *metric = settings->metric ? metric_find(settings->metric) : NULL;
    bool is_timeline = settings->format == EXPORT_CHROMIUM;

    TRY(trace_input_init(&exporter->input, &settings->trace,
                         is_timeline || settings->by_thread ? TRACE_NAMES_FIRST : TRACE_STACKS,
                         observer));
    TRY(trace_input_identify(&exporter->input, exporter->paths, READ_ONCE));
    bool is_heap = profile_is_of_heap(&exporter->input, settings->metric);
    if (is_heap && settings->by_thread)
        return error_usage(reword("a heap is exported whole, and not by thread"));
    if (!is_heap && (is_timeline || settings->by_thread)) {
        TRY(trace_input_begin(&exporter->input));
        return (is_timeline ? export_chromium_timeline
                            : export_speedscope_threads)(exporter, metric ?: &wall_metric);
    }
    TRY(profile_read(&exporter->input, &settings->trace, settings->metric, BY_METHOD,
                     &exporter->profile));
    exporter_describe(exporter, exporter->profile.origin);
    return formats[settings->format].write(&exporter->subject, exporter->file);
}

static void append_total(struct buffer *out, const struct exporter *exporter)
{
    const struct call_tree *tree = &exporter->profile.tree;
    uint64_t total = 0;

    vec_for_each (node, &tree->nodes)
        total += node->self;
    struct human amount = tree->unit == WEIGHT_BYTES   ? human_bytes(total)
                          : tree->unit == WEIGHT_COUNT ? human_count(total)
                                                       : human_duration((int64_t)total);
    if (total > 0 || exporter->span_count == 0)
        buffer_printf(out, "%s, %s%s in all%s", exporter->subject.metric,
                      exporter->profile.origin.is_approximate ? "about " : "", amount.text,
                      exporter->span_count > 0 ? ", and " : "");
    if (exporter->span_count > 0)
        buffer_printf(out, "%s span%s", human_count(exporter->span_count).text,
                      plural(exporter->span_count));
}

static void tell_written(const struct exporter *exporter, struct observer *observer)
{
    CLEANUP(buffer_deinit) struct buffer total = {0};

    append_total(&total, exporter);
    notify(observer, NOTICE_INFO, "Wrote %s: %s. %s", exporter->file->path, buffer_string(&total),
           formats[exporter->settings->format].advice);
    if (exporter->subject.caveat)
        notify(observer, exporter->profile.origin.is_faulty ? NOTICE_WARNING : NOTICE_INFO, "%s",
               exporter->subject.caveat);
}

const char *export_metric_at(size_t index)
{
    size_t count = 0;

    while (metrics[count])
        count++;
    return index < count ? metrics[index]->name : index == count ? HEAP_METRIC : NULL;
}

const char *export_extension(enum export_format format)
{
    return formats[format].extension;
}

struct error *export_files(const struct words *paths, const struct export_settings *settings,
                           struct outfile *file, struct observer *observer)
{
    CLEANUP(exporter_deinit) struct exporter exporter = {paths, settings, .file = file};
    const char *first = paths->items[0];

    exporter.subject = (struct export_subject){
        .tree = &exporter.profile.tree,
        .title = is_stream(first) ? "clrlens" : path_base_name(first),
    };
    TRY(check_output_apart(file, paths, &settings->trace.files));
    TRY(write_export(&exporter, observer));
    TRY(outfile_publish(file));
    tell_written(&exporter, observer);
    return NULL;
}
