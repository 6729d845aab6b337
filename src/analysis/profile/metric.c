#include "analysis/profile/metric.h"

#include "base/match.h"
#include "clr/names.h"

const struct metric *const metrics[] = {
    &cpu_metric, &wall_metric, &alloc_metric, &exceptions_metric, &contention_metric, NULL,
};

const struct metric *metric_find(const char *name)
{
    const struct metric *const *metric = metrics;

    while (*metric && strcmp((*metric)->name, name) != 0)
        metric++;
    return *metric;
}

struct error *metric_missing(const struct metric *metric)
{
    return error_hint(error_new("found no %s", metric->events),
                      "'clrlens record TARGET %s' records them.", metric->record_flags);
}

struct error *metric_frames(const struct metric *metric, struct trace *trace, uint32_t site,
                            struct frame_stack *stack)
{
    TRY(symbolizer_frames(trace->symbolizer, site, stack));
    while (metric->plumbing && stack->depth > 1 &&
           glob_match_any(metric->plumbing, frame_get(trace->frames, stack->frames[0])->name)) {
        stack->frames++;
        stack->depth--;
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
        clr_append_type_name(&text, *name ? name : "[unknown type]");
        TRY(buffer_check(&text));
        TRY(frame_intern(sampler->trace->frames,
                         (struct frame){buffer_string(&text), .kind = FRAME_LABEL}, label));
        TRY(vec_push(&sampler->type_labels, *label));
    }
    *label = sampler->type_labels.items[id];
    return NULL;
}
