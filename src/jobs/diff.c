#include "jobs/diff.h"

#include "analysis/diff/reader.h"
#include "analysis/diff/tree.h"
#include "analysis/heap/retention.h"
#include "base/wording.h"
#include "output/export/export.h"

void file_diff_deinit(struct file_diff *files)
{
    diff_deinit(&files->diff);
    rooted_heap_deinit(&files->heaps[DIFF_OLD]);
    rooted_heap_deinit(&files->heaps[DIFF_NEW]);
}

static bool asks_for(const struct diff_settings *settings, const char *metric)
{
    return settings->metric && strcmp(settings->metric, metric) == 0;
}

static struct error *read_heap(struct trace_input *input, const struct trace_settings *filters,
                               struct rooted_heap *heap)
{
    if (trace_settings_pick_within_process(filters) || filters->pids.count > 0)
        return error_usage("heaps are compared whole, with no filter");
    TRY(heap_read(input->files.files, ANY_PID, &filters->symbols, input->observer, &heap->graph));
    return rooted_heap_find_roots(heap, input->observer);
}

/* Without a sample, a trace says that nothing happened only if it would have had one. */
static struct error *check_samples(const struct diff_samples *samples, const struct metric *metric,
                                   struct trace_input *input)
{
    if (samples->total.samples > 0 || samples->coverage == COVERAGE_ON)
        return NULL;
    return error_context(metric_missing(metric, &input->trace), "%s", input->files.files->name);
}

static struct error *read_trace(struct trace_input *input, const struct diff_settings *settings,
                                enum diff_side side, struct diff *diff)
{
    CLEANUP(diff_reader_deinit) struct diff_reader reader = {0};
    const struct metric *only[] = {settings->metric ? metric_find(settings->metric) : NULL, NULL};

    trace_input_address_people(input);
    diff->frames.has_source_names = input->frames.has_source_names;
    TRY(trace_input_begin(input));
    TRY(diff_reader_init(&reader, &input->trace, settings->metric ? only : metrics));
    TRY(trace_input_read(input));
    TRY(diff_reader_hand_over(&reader, side, diff));
    if (diff->inputs[side].request_count == 0 &&
        (settings->scale == SCALE_REQUEST || asks_for(settings, REQUESTS_METRIC)))
        return error_hint(error_new("%s: found no requests", input->files.files->name),
                          "A recording with %s has them.", reword("the profile requests"));
    return only[0] ? check_samples(&diff->metrics[0].sides[side], only[0], input) : NULL;
}

static struct error *read_side(struct file_diff *files, enum diff_side side, const char *path,
                               const struct diff_settings *settings, struct observer *observer)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    const struct words paths = {{path}, 1};

    TRY(trace_input_init(&input, &settings->trace, TRACE_STACKS, observer));
    TRY(trace_input_identify(&input, &paths, READ_ONCE));

    bool is_heap = settings->metric ? asks_for(settings, HEAP_METRIC)
                                    : !data_file_has_events(input.files.files);
    if (side == DIFF_NEW && is_heap != files->is_of_heaps)
        return error_hint(error_usage("one of the two is a heap, and the other a trace"),
                          reword("If the trace holds a heap walk, ask for the metric heap."));
    files->is_of_heaps = is_heap;
    return is_heap ? read_heap(&input, &settings->trace, &files->heaps[side])
                   : read_trace(&input, settings, side, &files->diff);
}

static struct error *choose_metric(struct file_diff *files, const struct diff_settings *settings)
{
    const struct diff *diff = &files->diff;

    for (size_t i = 0; i < diff->metric_count && !files->metric; i++) {
        if (settings->metric || diff_can_compare(&diff->metrics[i]))
            files->metric = &diff->metrics[i];
    }
    if (files->metric || diff_has_requests(diff))
        return NULL;
    return error_hint(error_new("the two traces have no metric in common"),
                      "Record both in the same way. 'clrlens report FILE' says what each has.");
}

static struct error *check_alike(const struct diff_metric *metric, struct observer *observer)
{
    const struct diff_samples *old = &metric->sides[DIFF_OLD], *new = &metric->sides[DIFF_NEW];

    if (old->is_of_malloc != new->is_of_malloc)
        return error_new("one of the two has samples of malloc, and the other of managed objects");
    if (old->total.samples > 0 && new->total.samples > 0 &&
        old->is_approximate != new->is_approximate)
        notify(observer, NOTICE_WARNING,
               "the two were sampled in different ways, which by itself moves %s from one method "
               "to another",
               metric->unit == WEIGHT_BYTES ? "bytes" : "time");
    if (old->fault || new->fault)
        notify(observer, NOTICE_WARNING, "%s", new->fault ?: old->fault);
    return NULL;
}

struct error *file_diff_read(struct file_diff *files, const char *old, const char *new,
                             const struct diff_settings *settings, struct observer *observer)
{
    *files = (struct file_diff){0};
    if (is_standard_stream(old) && is_standard_stream(new))
        return error_usage("only one of the two can be standard input");
    TRY(read_side(files, DIFF_OLD, old, settings, observer));
    TRY(read_side(files, DIFF_NEW, new, settings, observer));
    if (files->is_of_heaps)
        return NULL;
    TRY(choose_metric(files, settings));
    TRY(files->metric ? check_alike(files->metric, observer) : NULL);
    return diff_finish(&files->diff, settings->scale);
}

static struct error *add_heaps(struct file_diff *files)
{
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        CLEANUP(frame_table_deinit) struct frame_table frames = {0};
        CLEANUP(call_tree_deinit) struct call_tree tree = {0};
        CLEANUP(dominator_tree_deinit) struct dominator_tree dominators = {0};
        TRY(dominator_tree_init(&dominators, &files->heaps[side].roots));
        TRY(retention_tree(&dominators, &files->heaps[side].roots, MAX_RETENTION_PATHS, &frames,
                           &tree));
        TRY(diff_add_tree(&files->diff, side, &tree));
    }
    files->metric = &files->diff.metrics[0];
    return diff_finish(&files->diff, SCALE_RUN);
}

static struct error *write_folded(const struct diff_tree *tree, struct outfile *file)
{
    CLEANUP(vec_deinit) call_path path = {0};

    for (uint32_t node = 0; (node = next_weighted(&tree->tree, node)) != CALL_TREE_ROOT;) {
        TRY(call_tree_path(&tree->tree, node, &path));
        TRY(folded_write_line(tree->tree.frames, (struct frame_stack){path.items, path.count},
                              tree->weights.items[node].self, DIFF_SIDES, file));
    }
    return NULL;
}

struct error *file_diff_export(struct file_diff *files, struct outfile *file,
                               struct observer *observer)
{
    static const char *const scalings[] = {
        [SCALE_SECOND] = ", the old scaled to the new trace's duration",
        [SCALE_REQUEST] = ", the old scaled to the new trace's count of requests",
        [SCALE_RUN] = "",
    };
    CLEANUP(diff_tree_deinit) struct diff_tree tree = {0};

    TRY(files->is_of_heaps ? add_heaps(files) : NULL);
    if (!files->metric)
        return error_usage("endpoints have no stacks, so they make no flame graph");
    TRY(diff_tree_init(&tree, &files->diff, files->metric));
    TRY(write_folded(&tree, file));
    TRY(outfile_publish(file));
    notify(observer, NOTICE_INFO,
           "Wrote %s: %s, with two weights for each stack%s. flamegraph.pl draws what grew in red.",
           file->path, files->is_of_heaps ? HEAP_METRIC : files->metric->metric->name,
           scalings[files->diff.scale]);
    return NULL;
}
