#include "jobs/profile_input.h"

#include "analysis/heap/retention.h"
#include "analysis/profile/profile.h"
#include "base/units.h"
#include "base/wording.h"
#include "jobs/heap_input.h"

enum {
    MAX_METRICS = 8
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

struct profile_origin origin_of_samples(const struct sampler *sampler)
{
    return (struct profile_origin){
        .metric = sampler->metric->name,
        .caveat = sampler->fault ?: sampler->caveat,
        .start_utc = sampler->trace->info->start_utc,
        .duration = trace_duration(sampler->trace),
        .is_approximate = sampler->is_approximate,
        .is_faulty = sampler->fault,
    };
}

struct error *explain_no_samples(const struct sampler *sampler)
{
    struct error *error = metric_missing(sampler->metric, sampler->trace);

    return sampler->fault ? error_hint(error, "%s", sampler->fault) : error;
}

/* Labels are the tree's leaves, and its root has no weight. */
static struct error *build_tree(struct trace_input *input, const struct profile *profile,
                                enum profile_detail detail, struct call_tree *tree)
{
    const struct metric *metric = profile->sampler->metric;

    TRY(call_tree_init(tree, &input->frames, metric->unit));
    vec_for_each (sum, &profile->sums.all) {
        struct frame_stack stack;
        uint32_t node;
        TRY(observer_check(input->observer));
        TRY((detail == BY_LINE ? metric_lines : metric_frames)(metric, &input->trace,
                                                               sum->key.stack, &stack));
        TRY(call_tree_place(tree, stack, sum->key.label, &node));
        call_tree_weigh(tree, node, sum->tally.weight, tally_count(&sum->tally));
    }
    return NULL;
}

/* Without a metric it sums them all, so that one pass finds the first that has samples. */
static struct error *read_samples(struct trace_input *input, const struct metric *metric,
                                  enum profile_detail detail, struct summed_profile *summed)
{
    CLEANUP(candidates_deinit) struct candidates candidates = {0};

    TRY(trace_input_begin(input));
    for (size_t i = 0; metrics[i] && candidates.count < MAX_METRICS; i++) {
        if (!metric || metric == metrics[i])
            TRY(profile_init(&candidates.profiles[candidates.count++], metrics[i], &input->trace));
    }
    TRY(trace_input_read(input));
    for (size_t i = 0; i < candidates.count; i++) {
        const struct profile *profile = &candidates.profiles[i];
        if (profile->total.samples > 0) {
            summed->origin = origin_of_samples(profile->sampler);
            summed->origin.period = profile->total.weight / profile->total.samples;
            return build_tree(input, profile, detail, &summed->tree);
        }
    }
    if (candidates.count == 1)
        return explain_no_samples(candidates.profiles[0].sampler);
    return error_hint(
        error_new("found no samples of any metric"),
        reword("'clrlens record TARGET' records some. For a heap walk, ask for the metric heap."));
}

static struct error *read_heap(struct trace_input *input, const struct trace_settings *filters,
                               struct summed_profile *summed)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(dominator_tree_deinit) struct dominator_tree dominators = {0};
    pid_t pid = ANY_PID;

    if (trace_settings_pick_within_process(filters) || filters->pids.count > 1 ||
        input->files.count > 1)
        return error_usage(reword("a heap is taken whole: one file, with no filter but one pid"));
    if (filters->pids.count > 0)
        TRY(error_context(parse_pid(filters->pids.items[0], &pid), "%s", reword("the pid filter")));
    TRY(heap_read(input->files.files, (uint32_t)pid, &filters->symbols, input->observer,
                  &heap.graph));
    TRY(rooted_heap_find_roots(&heap, input->observer));
    TRY(dominator_tree_init(&dominators, &heap.roots));
    summed->origin = (struct profile_origin){HEAP_METRIC, .start_utc = heap.graph.origin.time_utc};
    return retention_tree(&dominators, &heap.roots, MAX_RETENTION_PATHS, &input->frames,
                          &summed->tree);
}

bool profile_is_of_heap(const struct trace_input *input, const char *metric)
{
    return metric ? strcmp(metric, HEAP_METRIC) == 0 : !data_file_has_events(input->files.files);
}

struct error *profile_read(struct trace_input *input, const struct trace_settings *settings,
                           const char *metric, enum profile_detail detail,
                           struct summed_profile *profile)
{
    return profile_is_of_heap(input, metric)
               ? read_heap(input, settings, profile)
               : read_samples(input, metric ? metric_find(metric) : NULL, detail, profile);
}
