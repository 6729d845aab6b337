#include "jobs/export.h"

#include "analysis/heap/retention.h"
#include "analysis/profile/profile.h"
#include "base/file.h"
#include "base/units.h"
#include "base/wording.h"
#include "jobs/exporter.h"
#include "jobs/heap_input.h"

enum {
    MAX_METRICS = 8
};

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

struct candidates {
    struct profile profiles[MAX_METRICS];
    size_t count;
};

static void candidates_deinit(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        profile_deinit(&candidates->profiles[i]);
}

static void exporter_deinit(struct exporter *exporter)
{
    call_tree_deinit(&exporter->tree);
    trace_input_deinit(&exporter->input);
}

void exporter_describe(struct exporter *exporter, const struct sampler *sampler)
{
    exporter->subject.metric = sampler->metric->name;
    exporter->subject.caveat = sampler->fault ?: sampler->caveat;
    exporter->subject.start_utc = sampler->trace->info->start_utc;
    exporter->subject.duration = trace_duration(sampler->trace);
    exporter->is_approximate = sampler->is_approximate;
    exporter->is_faulty = sampler->fault;
}

struct error *explain_no_samples(const struct sampler *sampler)
{
    struct error *error = metric_missing(sampler->metric, sampler->trace);

    return sampler->fault ? error_hint(error, "%s", sampler->fault) : error;
}

/* Without a metric it sums them all, so that one pass finds the first that has samples. */
static struct error *build_profile(struct exporter *exporter, const struct metric *metric)
{
    CLEANUP(candidates_deinit) struct candidates candidates = {0};

    for (size_t i = 0; metrics[i] && candidates.count < MAX_METRICS; i++) {
        if (!metric || metric == metrics[i])
            TRY(profile_init(&candidates.profiles[candidates.count++], metrics[i],
                             &exporter->input.trace));
    }
    TRY(trace_input_read(&exporter->input));
    for (size_t i = 0; i < candidates.count; i++) {
        const struct profile *profile = &candidates.profiles[i];
        if (profile->total.samples > 0) {
            exporter_describe(exporter, profile->sampler);
            exporter->subject.period = profile->total.weight / profile->total.samples;
            return profile_tree(profile, &exporter->tree);
        }
    }
    if (metric)
        return explain_no_samples(candidates.profiles[0].sampler);
    return error_hint(
        error_new("found no samples of any metric"),
        reword("'clrlens record TARGET' records some. For a heap walk, ask for the metric heap."));
}

static struct error *build_heap(struct exporter *exporter)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    struct observer *observer = exporter->input.observer;
    const struct trace_settings *filters = &exporter->settings->trace;
    pid_t pid = ANY_PID;

    if (trace_settings_pick_within_process(filters) || filters->pids.count > 1 ||
        exporter->settings->by_thread || exporter->paths->count > 1)
        return error_usage(reword(
            "a heap is exported whole: one file, with no filter but one pid, and not by thread"));
    if (filters->pids.count > 0)
        TRY(error_context(parse_pid(filters->pids.items[0], &pid), "%s", reword("the pid filter")));
    TRY(heap_read(exporter->input.files.files, (uint32_t)pid, &filters->symbols, observer,
                  &heap.graph));
    TRY(rooted_heap_find_roots(&heap, observer));
    CLEANUP(dominator_tree_deinit) struct dominator_tree dominators = {0};
    TRY(dominator_tree_init(&dominators, &heap.roots));
    exporter->subject.metric = HEAP_METRIC;
    exporter->subject.start_utc = heap.graph.origin.time_utc;
    return retention_tree(&dominators, &heap.roots, MAX_RETENTION_PATHS, &exporter->input.frames,
                          &exporter->tree);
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
    if (settings->metric ? !metric : !data_file_has_events(exporter->input.files.files)) {
        TRY(build_heap(exporter));
    } else {
        TRY(trace_input_begin(&exporter->input));
        if (is_timeline)
            return export_chromium_timeline(exporter, metric ?: &wall_metric);
        if (settings->by_thread)
            return export_speedscope_threads(exporter, metric ?: &wall_metric);
        TRY(build_profile(exporter, metric));
    }
    return formats[settings->format].write(&exporter->subject, exporter->file);
}

static void append_total(struct buffer *out, const struct exporter *exporter)
{
    const struct call_tree *tree = &exporter->tree;
    uint64_t total = 0;

    vec_for_each (node, &tree->nodes)
        total += node->self;
    struct human amount = tree->unit == WEIGHT_BYTES   ? human_bytes(total)
                          : tree->unit == WEIGHT_COUNT ? human_count(total)
                                                       : human_duration((int64_t)total);
    if (total > 0 || exporter->span_count == 0)
        buffer_printf(out, "%s, %s%s in all%s", exporter->subject.metric,
                      exporter->is_approximate ? "about " : "", amount.text,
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
        notify(observer, exporter->is_faulty ? NOTICE_WARNING : NOTICE_INFO, "%s",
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
        .tree = &exporter.tree,
        .title = is_stream(first) ? "clrlens" : path_base_name(first),
    };
    TRY(check_output_apart(file, paths, &settings->trace.files));
    TRY(write_export(&exporter, observer));
    TRY(outfile_publish(file));
    tell_written(&exporter, observer);
    return NULL;
}
