#include <clrlens/profile.h>

#include "api/arguments.h"
#include "api/errors.h"
#include "api/frames.h"
#include "api/list.h"
#include "api/relay.h"
#include "jobs/profile_input.h"

/* Too large for a host's stack. */
struct reading {
    struct words paths;
    struct trace_settings settings;
    struct trace_input input;
    struct summed_profile profile;
    struct arena texts;
};

static void reading_cleanup(struct reading **variable)
{
    struct reading *reading = *variable;

    if (!reading)
        return;
    call_tree_deinit(&reading->profile.tree);
    trace_input_deinit(&reading->input);
    arena_deinit(&reading->texts);
    free(reading);
}

static struct time_limit limit_of(uint64_t time)
{
    return (struct time_limit){(int64_t)MIN(time, INT64_MAX), time > 0};
}

static struct error *take_settings(struct reading *reading,
                                   const struct clrlens_profile_options *options)
{
    struct trace_settings *settings = &reading->settings;

    settings->from = limit_of(options->from_ns);
    settings->to = limit_of(options->to_ns);
    take_symbols(&settings->symbols, options->symbols, options->mine, options->dac);
    TRY(take_word(&settings->pids, options->pid, &reading->texts));
    TRY(take_word(&settings->tids, options->tid, &reading->texts));
    TRY(take_word(&settings->conditions, options->where, &reading->texts));
    return take_word(&settings->files.manifests, options->manifest, &reading->texts);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct clrlens_profile_stack *a = *(void *const *)left, *b = *(void *const *)right;

    return COMPARE(b->weight, a->weight) ?: COMPARE(b->count, a->count);
}

static struct error *list_stacks(const struct call_tree *tree, const struct observer *observer,
                                 struct list *list, uint64_t *total)
{
    CLEANUP(shown_frames_deinit) struct shown_frames frames = {tree->frames, &list->arena};
    CLEANUP(vec_deinit) call_path path = {0};

    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        struct clrlens_profile_stack *stack;
        if (tree->nodes.items[node].self == 0)
            continue;
        TRY(observer_check(observer));
        TRY_ALLOC(stack = list_add(list, sizeof(*stack)));
        *total += stack->weight = tree->nodes.items[node].self;
        stack->count = tree->nodes.items[node].count;
        TRY(call_tree_path(tree, node, &path));
        TRY(show_stack(&frames, (struct frame_stack){path.items, path.count}, &stack->frames));
    }
    vec_sort(&list->items, heaviest_first);
    return NULL;
}

/* The profile lies in the arena of its own list of stacks. */
static struct error *show(const struct summed_profile *summed, const struct observer *observer,
                          struct clrlens_profile **shown)
{
    static const enum clrlens_unit units[] = {
        [WEIGHT_COUNT] = CLRLENS_UNIT_COUNT,
        [WEIGHT_BYTES] = CLRLENS_UNIT_BYTES,
        [WEIGHT_NANOSECONDS] = CLRLENS_UNIT_NANOSECONDS,
    };
    const struct profile_origin *origin = &summed->origin;
    CLEANUP(list_deinit) struct list list = {0};
    struct clrlens_profile *profile;

    TRY_ALLOC(profile = arena_new(&list.arena, struct clrlens_profile));
    *profile = (struct clrlens_profile){
        .metric = origin->metric,
        .unit = units[summed->tree.unit],
        .is_approximate = origin->is_approximate,
        .start_utc_ns = origin->start_utc,
        .duration_ns = origin->duration,
    };
    TRY(list_keep_text(&list, origin->caveat, &profile->caveat));
    TRY(list_stacks(&summed->tree, observer, &list, &profile->total));
    TRY_ALLOC(profile->stacks = list_finish(&list));
    *shown = profile;
    return NULL;
}

static struct error *load(const char *path, const struct clrlens_profile_options *given,
                          struct relay relay, struct clrlens_profile **profile)
{
    CLEANUP(reading_cleanup) struct reading *reading = NULL;
    struct clrlens_profile_options options;

    TRY(take_options(&options, sizeof(options), given));
    TRY(take_path(&path));
    const char *metric = is_given(options.metric) ? options.metric : NULL;
    if (metric && !metric_find(metric) && strcmp(metric, HEAP_METRIC) != 0)
        return error_usage("there is no metric '%s'", metric);
    TRY(observer_check(&relay.observer));
    TRY_ALLOC(reading = calloc(1, sizeof(*reading)));
    TRY(take_word(&reading->paths, path, &reading->texts));
    TRY(take_settings(reading, &options));
    TRY(trace_input_init(&reading->input, &reading->settings, TRACE_STACKS, &relay.observer));
    TRY(trace_input_identify(&reading->input, &reading->paths, READ_ONCE));
    TRY(profile_read(&reading->input, &reading->settings, metric, BY_LINE, &reading->profile));
    if (reading->profile.origin.is_faulty)
        notify(&relay.observer, NOTICE_WARNING, "%s", reading->profile.origin.caveat);
    return show(&reading->profile, &relay.observer, profile);
}

struct clrlens_error *clrlens_profile_load(const char *path,
                                           const struct clrlens_profile_options *options,
                                           struct clrlens_observer *observer,
                                           struct clrlens_profile **profile)
{
    IN_C_LOCALE;
    *profile = NULL;
    return publish(load(path, options, relay_to(observer, outer_locale), profile));
}

void clrlens_profile_free(struct clrlens_profile *profile)
{
    if (profile)
        clrlens_list_free((void *)profile->stacks);
}
