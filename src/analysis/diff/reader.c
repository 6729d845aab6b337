#include "analysis/diff/reader.h"

#include "analysis/blame.h"

struct error *diff_reader_init(struct diff_reader *reader, struct trace *trace,
                               const struct metric *const *wanted)
{
    *reader = (struct diff_reader){trace};
    for (; *wanted && reader->profile_count < MAX_DIFF_METRICS; wanted++)
        TRY(profile_init(&reader->profiles[reader->profile_count++], *wanted, trace));
    return request_tracker_create(trace, endpoints_add_request, &reader->endpoints,
                                  &reader->tracker);
}

void diff_reader_deinit(struct diff_reader *reader)
{
    for (size_t i = 0; i < reader->profile_count; i++)
        profile_deinit(&reader->profiles[i]);
    request_tracker_destroy(reader->tracker);
    endpoints_deinit(&reader->endpoints);
}

/* Brings a trace's frames into the diff's table. */
struct importer {
    const struct frame_table *from;
    struct frame_table *to;
    VEC(uint32_t) ids; /* by the trace's id: the diff's plus one */
    frame_list stack;
};

static void importer_deinit(struct importer *importer)
{
    vec_deinit(&importer->ids);
    vec_deinit(&importer->stack);
}

static struct error *import_frame(struct importer *importer, uint32_t *frame)
{
    TRY(vec_extend_to(&importer->ids, (size_t)*frame + 1));

    uint32_t *known = &importer->ids.items[*frame];
    if (*known == 0) {
        TRY(frame_intern(importer->to, *frame_get(importer->from, *frame), known));
        ++*known;
    }
    *frame = *known - 1;
    return NULL;
}

static struct error *import_key(struct importer *importer, struct frame_stack stack, uint32_t label,
                                struct stack_key *key)
{
    importer->stack.count = 0;
    TRY(vec_append(&importer->stack, stack.frames, stack.depth));
    vec_for_each (frame, &importer->stack)
        TRY(import_frame(importer, frame));
    stack.frames = importer->stack.items;
    *key = (struct stack_key){.label = label};
    TRY(label == NO_LABEL ? NULL : import_frame(importer, &key->label));
    return frame_table_add_stack(importer->to, &stack, &key->stack);
}

/*
 * How many threads wait for work, and how long they spin first, differs with the machine's load and
 * says nothing about a build.
 */
static bool is_idle(const struct sampler *sampler, const struct stack_sum *sum,
                    struct frame_stack stack)
{
    const struct frame_table *frames = sampler->trace->frames;

    if (sum->tally.traits & SAMPLE_WAITING)
        return stack_blame(frames, stack) == stack.depth;
    return (sampler->metric == &cpu_metric || sampler->metric == &wall_metric) &&
           stack_is_idle_worker(frames, stack);
}

static struct error *import_profile(struct importer *importer, const struct profile *profile,
                                    struct diff_samples *samples)
{
    const struct sampler *sampler = profile->sampler;

    *samples = (struct diff_samples){
        .coverage = marks_cover(sampler->trace->catalog, sampler->metric->ranges),
        .duration = trace_duration(sampler->trace),
        .is_approximate = sampler->is_approximate,
        .is_of_malloc = sampler->is_of_malloc,
        .fault = sampler->fault,
    };
    if (sampler->metric == &live_metric)
        samples->coverage = sampler_knows_fates(sampler) ? COVERAGE_ON : COVERAGE_OFF;
    vec_for_each (sum, &profile->sums.all) {
        struct frame_stack stack;
        struct stack_key key;
        TRY(metric_lines(sampler->metric, sampler->trace, sum->key.stack, &stack));
        if (is_idle(sampler, sum, stack))
            continue;
        TRY(import_key(importer, stack, sum->key.label, &key));
        TRY(stack_sums_add(&samples->sums, key, &sum->tally, NULL));
        tally_add(&samples->total, &sum->tally);
    }
    return NULL;
}

static struct error *hand_over_endpoints(struct diff_reader *reader, enum diff_side side,
                                         struct diff *diff)
{
    TRY(request_tracker_finish(reader->tracker));
    vec_for_each (endpoint, &reader->endpoints.all) {
        uint32_t id;
        TRY(intern_string(&diff->endpoint_names, endpoint->name, &id));
        TRY(vec_extend_to(&diff->endpoints, (size_t)id + 1));

        struct diff_endpoint *shared = &diff->endpoints.items[id];
        shared->name = interner_get(&diff->endpoint_names, id);
        shared->failed[side] = endpoint->failed;
        shared->durations[side] = TAKE_AND_RESET(endpoint->durations, (duration_list){0});
        durations_sort(&shared->durations[side]);
        diff->inputs[side].request_count += shared->durations[side].count;
    }
    return NULL;
}

struct error *diff_reader_hand_over(struct diff_reader *reader, enum diff_side side,
                                    struct diff *diff)
{
    const struct trace *trace = reader->trace;
    CLEANUP(importer_deinit) struct importer importer = {trace->frames, &diff->frames};
    bool is_all_time = trace->asked.start == INT64_MIN && trace->asked.end == INT64_MAX;

    diff->inputs[side].duration = trace_duration(trace);
    diff->inputs[side].is_whole_run = is_all_time && marks_show_whole_run(trace->catalog);
    diff->metric_count = reader->profile_count;
    for (size_t i = 0; i < reader->profile_count; i++) {
        struct diff_metric *metric = &diff->metrics[i];
        metric->metric = reader->profiles[i].sampler->metric;
        metric->unit = metric->metric->unit;
        TRY(import_profile(&importer, &reader->profiles[i], &metric->sides[side]));
    }
    return hand_over_endpoints(reader, side, diff);
}
