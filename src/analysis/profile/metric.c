#include "analysis/profile/metric.h"

#include "base/match.h"
#include "clr/names.h"
#include "clr/source_names.h"

const struct metric *const metrics[] = {
    &cpu_metric,        &wall_metric,       &alloc_metric, &live_metric,
    &exceptions_metric, &contention_metric, NULL,
};

const struct metric *metric_find(const char *name)
{
    const struct metric *const *metric = metrics;

    while (*metric && strcmp((*metric)->name, name) != 0)
        metric++;
    return *metric;
}

struct error *metric_missing(const struct metric *metric, const struct trace *trace)
{
    if (!metric->recorded_with)
        return error_hint(error_new("found no %s", metric->events),
                          "'clrlens alloc TARGET' tracks them, from .NET 7 on.");
    return trace_lacks(trace, metric->events, marks_cover(trace->catalog, metric->ranges),
                       metric->recorded_with);
}

static bool is_plumbing(const struct metric *metric, const struct frame *frame)
{
    return metric->plumbing && glob_match_any(metric->plumbing, frame->runtime_name);
}

static void drop_plumbing(const struct metric *metric, const struct trace *trace,
                          struct frame_stack *stack)
{
    while (stack->depth > 1 && is_plumbing(metric, frame_get(trace->frames, stack->frames[0]))) {
        stack->frames++;
        stack->depth--;
    }
}

struct error *metric_frames(const struct metric *metric, struct trace *trace, uint32_t site,
                            struct frame_stack *stack)
{
    TRY(symbolizer_frames(trace->symbolizer, site, stack));
    drop_plumbing(metric, trace, stack);
    return NULL;
}

struct error *metric_lines(const struct metric *metric, struct trace *trace, uint32_t site,
                           struct frame_stack *stack)
{
    TRY(symbolizer_lines(trace->symbolizer, site, stack));
    drop_plumbing(metric, trace, stack);
    return NULL;
}

const struct frame *metric_managed_leaf(const struct metric *metric, const struct trace *trace,
                                        struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_get(trace->frames, stack.frames[i]);
        if (frame->kind == FRAME_MANAGED && !is_plumbing(metric, frame))
            return frame;
    }
    return NULL;
}

struct error *sampler_create(const struct metric *metric, struct trace *trace,
                             sample_handler *handle, void *context, struct sampler **sampler)
{
    TRY_ALLOC(*sampler = calloc(1, metric->sampler_size));
    **sampler = (struct sampler){metric, trace, handle, context};
    return dispatcher_subscribe(trace->events, metric->subscriptions, *sampler);
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->metric->deinit)
        sampler->metric->deinit(sampler);
    interner_deinit(&sampler->type_names);
    vec_deinit(&sampler->type_labels);
    free(sampler);
}

struct error *sample_of_event(struct sampler *sampler, const struct event *event,
                              struct sample *sample)
{
    *sample = (struct sample){
        .time = event->time,
        .tid = event->tid,
        .process = event->process,
        .label = NO_LABEL,
        .weight = 1,
        .count = 1,
    };
    return symbolizer_site(sampler->trace->symbolizer, event, &sample->site);
}

struct error *sampler_type_label(struct sampler *sampler, const char *name, uint32_t *label)
{
    uint32_t id;

    TRY(intern_string(&sampler->type_names, name, &id));
    if (id == sampler->type_labels.count) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        CLEANUP(buffer_deinit) struct buffer source = {0};
        clr_append_type_name(&text, *name ? name : "[unknown type]");
        clr_append_source_type(&source, buffer_string(&text));
        TRY(buffer_check(&text) ?: buffer_check(&source));
        TRY(frame_intern(sampler->trace->frames,
                         (struct frame){buffer_string(&text), .kind = FRAME_LABEL,
                                        .source_name = buffer_string(&source)},
                         label));
        TRY(vec_push(&sampler->type_labels, *label));
    }
    *label = sampler->type_labels.items[id];
    return NULL;
}
