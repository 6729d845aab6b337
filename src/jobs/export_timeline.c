/* The exports that keep time order. They hold the distinct stacks, and stream the samples. */
#include "analysis/activities.h"
#include "jobs/exporter.h"
#include "output/export/chromium.h"
#include "output/export/speedscope.h"

struct timeline {
    struct exporter *exporter;
    struct sampler *sampler;
    struct map nodes; /* by site and label */
    struct thread_log log;
    struct chromium chromium;
    call_path path;
    VEC(struct value) names;
};

static void timeline_deinit(struct timeline *timeline)
{
    sampler_destroy(timeline->sampler);
    map_deinit(&timeline->nodes);
    thread_log_deinit(&timeline->log);
    chromium_deinit(&timeline->chromium);
    vec_deinit(&timeline->path);
    vec_deinit(&timeline->names);
}

/* Adds the sample to the tree. Only a weight of time has a place on the axis of time. */
static struct error *place_sample(struct timeline *timeline, const struct sample *sample,
                                  struct stretch *stretch)
{
    const struct sampler *sampler = timeline->sampler;
    struct call_tree *tree = &timeline->exporter->profile.tree;
    uint64_t key = map_pair(sample->site, sample->label);
    uint32_t node = (uint32_t)map_get(&timeline->nodes, key, CALL_TREE_ROOT);
    uint64_t end = (uint64_t)MAX(sample->time, 0);

    if (node == CALL_TREE_ROOT) {
        struct frame_stack stack;
        TRY(metric_frames(sampler->metric, sampler->trace, sample->site, &stack));
        TRY(call_tree_place(tree, stack, sample->label, &node));
        TRY(map_put(&timeline->nodes, key, node));
    }
    call_tree_weigh(tree, node, sample->weight, 1);
    *stretch = (struct stretch){.length = sample->weight, .node = node};
    if (tree->unit == WEIGHT_NANOSECONDS && end > sample->weight)
        stretch->start = end - sample->weight;
    return NULL;
}

static struct error *read_samples(struct timeline *timeline, const struct metric *metric,
                                  sample_handler *handle)
{
    struct exporter *exporter = timeline->exporter;

    exporter->subject.metric = metric->name;
    TRY(call_tree_init(&exporter->profile.tree, &exporter->input.frames, metric->unit));
    TRY(sampler_create(metric, &exporter->input.trace, handle, timeline, &timeline->sampler));
    TRY(trace_input_read(&exporter->input));
    exporter_describe(exporter, origin_of_samples(timeline->sampler));
    return NULL;
}

static struct error *log_sample(void *context, const struct sample *sample)
{
    struct timeline *timeline = context;
    struct stretch stretch;

    TRY(place_sample(timeline, sample, &stretch));
    return thread_log_add(&timeline->log, map_pair(sample->process, (uint32_t)sample->tid),
                          catalog_pid(&timeline->exporter->input.catalog, sample->process),
                          sample->tid, stretch);
}

struct error *export_speedscope_threads(struct exporter *exporter, const struct metric *metric)
{
    CLEANUP(timeline_deinit) struct timeline timeline = {exporter};

    TRY(read_samples(&timeline, metric, log_sample));
    if (timeline.nodes.count == 0)
        return explain_no_samples(timeline.sampler);
    return speedscope_write_threads(&exporter->subject, &timeline.log, exporter->file);
}

/* An allocation or a throw takes no time, so it is a mark that carries its weight and stack. */
static struct error *draw_mark(struct timeline *timeline, const struct sample *sample,
                               uint32_t node)
{
    const struct call_tree *tree = &timeline->exporter->profile.tree;

    TRY(call_tree_path(tree, node, &timeline->path));
    timeline->names.count = 0;
    vec_for_each (frame, &timeline->path)
        TRY(vec_push(&timeline->names, value_text(frame_get(tree->frames, *frame)->name)));

    struct value details[] = {
        value_uint(sample->weight),
        value_list(timeline->names.items, timeline->names.count),
    };
    details[0].name = weight_unit_name(tree->unit);
    details[1].name = "stack";
    const struct slice slice = {
        .shape = SLICE_INSTANT,
        .category = timeline->sampler->metric->name,
        .name = call_tree_frame(tree, node)->name,
        .start = sample->time,
        .process = sample->process,
        .tid = sample->tid,
        .details = value_record(details, ARRAY_SIZE(details)),
    };
    return chromium_slice(&timeline->chromium, &slice);
}

static struct error *draw_sample(void *context, const struct sample *sample)
{
    struct timeline *timeline = context;
    struct stretch stretch;

    TRY(place_sample(timeline, sample, &stretch));
    if (timeline->exporter->profile.tree.unit != WEIGHT_NANOSECONDS)
        return draw_mark(timeline, sample, stretch.node);
    return chromium_stretch(&timeline->chromium, sample->process, sample->tid, stretch);
}

static struct error *draw_span(void *context, const struct span *span)
{
    struct timeline *timeline = context;
    const struct slice slice = {
        .shape = span->end == span->start ? SLICE_INSTANT
                 : span->is_concurrent    ? SLICE_ASYNC
                                          : SLICE_NESTED,
        .category = span->category,
        .name = span->name,
        .start = span->start,
        .end = span->end,
        .process = span->process,
        .tid = span->tid,
        .details = span->details,
    };

    timeline->exporter->span_count++;
    return chromium_slice(&timeline->chromium, &slice);
}

struct error *export_chromium_timeline(struct exporter *exporter, const struct metric *metric)
{
    struct trace *trace = &exporter->input.trace;
    CLEANUP(timeline_deinit)
    struct timeline timeline = {
        .exporter = exporter,
        .chromium = {exporter->file, &exporter->subject, trace->catalog},
    };
    CLEANUP(activities_deinit) struct activities activities = {trace, draw_span, &timeline};
    CLEANUP(runtime_spans_cleanup) struct runtime_spans *spans = NULL;

    TRY(activities_subscribe(&activities));
    TRY(runtime_spans_create(trace, draw_span, &timeline, &spans));
    TRY(read_samples(&timeline, metric, draw_sample));
    TRY(activities_finish(&activities));
    TRY(runtime_spans_finish(spans));
    if (timeline.nodes.count == 0 && (exporter->settings->metric || exporter->span_count == 0))
        return explain_no_samples(timeline.sampler);
    return chromium_finish(&timeline.chromium);
}
