#include "jobs/live_events.h"

#include "base/match.h"
#include "session/backends/etw.h"
#include "session/backends/eventpipe.h"

static struct error *await_more(struct live_events *events)
{
    struct table *log = events->input->log;

    if (events->never_waits)
        return AGAIN;
    if (log && log->row_count > 0)
        TRY(table_flush(log));
    if (events->caller->check_reader)
        TRY(events->caller->check_reader());
    return live_wait(events->live, NO_DEADLINE);
}

static struct error *next(struct source *source, const struct event **event)
{
    struct live_events *events = CONTAINER_OF(source, struct live_events, source);
    const struct type_verdict *entry;

    for (;;) {
        TRY(live_next(events->live, event));
        if (!*event && live_has_ended(events->live))
            break;
        if (!*event) {
            TRY(await_more(events));
            continue;
        }
        TRY(type_filter_note(&events->type_filter, *event, &entry));
        if (entry->is_wanted)
            return NULL;
        TRY(dispatch(&events->input->all, *event));
    }
    source->info = live_context(events->live)->mixer.info;
    return NULL;
}

static void destroy(struct source *source)
{
    (void)source;
}

/* A glob can only narrow what is enabled, and the runtime's provider has too much to give whole. */
static struct error *enable_named_providers(struct plan *plan, const char *names)
{
    char *rest = arena_string(&plan->providers.texts, names);

    TRY_ALLOC(rest);
    while (rest) {
        const char *name = trim(strsep(&rest, ","));
        if (!strpbrk(name, "*?") && !glob_match(name, CLR_RUNTIME) &&
            !provider_list_find(&plan->providers, name))
            TRY(provider_list_parse(&plan->providers, name));
    }
    return NULL;
}

static struct error *plan_from_filters(struct plan *plan, const struct trace_settings *filters,
                                       bool has_other_sources)
{
    for (size_t i = 0; i < filters->providers.count; i++)
        TRY(enable_named_providers(plan, filters->providers.items[i]));

    bool has_only_runtime = plan->providers.all.count == 0 && !has_other_sources;
    for (size_t i = 0; i < filters->events.count; i++)
        TRY(plan_add_events(plan, filters->events.items[i], has_only_runtime));
    return plan_is_empty(plan) && !has_other_sources ? plan_add_profiles(plan, "dotnet-common")
                                                     : NULL;
}

struct error *live_events_init(struct live_events *events, struct trace_input *input,
                               const struct trace_settings *filters,
                               const struct live_settings *settings,
                               const struct kernel_settings *kernel, struct caller *caller)
{
    struct plan *plan = &events->plan;
    bool takes_etw = settings->route == VIA_ETW;
    bool has_stacks = input->need >= TRACE_STACKS;
    const struct runtime_feed_options options = {
        .plan = plan,
        .source = {&input->catalog, .without_stacks = !has_stacks},
        .resumes = !settings->leaves_suspended,
    };

    *events = (struct live_events){
        .caller = caller,
        .type_filter = {plan},
        .source = {next, destroy},
        .input = input,
    };
    pin_set(&events->pin);
    TRY(live_create(
        &(struct live_options){settings, caller, .takes_several = true, .keeps_off_stdout = true},
        &events->live));
    TRY(live_settings_plan(settings, caller->observer, plan));
    TRY(plan_from_filters(plan, filters,
                          takes_etw &&
                              (kernel_is_asked_for(kernel) || filters->files.manifests.count > 0)));
    plan->rundown = has_stacks ? RUNDOWN_ONLY_OPENING : RUNDOWN_NEVER;
    plan->without_stacks = !has_stacks;
    if (takes_etw)
        TRY(etw_backend_add(events->live,
                            &(struct etw_backend_options){plan, options.source, kernel,
                                                          &filters->files.manifests}));
    else
        TRY(live_add(events->live, eventpipe_backend_create(&options)));
    if (input->is_filtered && plan_has_only_known_events(plan))
        TRY(filter_review(input->filter, NULL));
    TRY(live_connect(events->live));
    TRY(live_start(events->live));
    input->source = &events->source;
    return NULL;
}

void live_events_deinit(struct live_events *events)
{
    pin_check(&events->pin);
    if (events->input)
        events->input->source = NULL;
    live_cleanup(&events->live);
    plan_deinit(&events->plan);
    type_filter_deinit(&events->type_filter);
}

void live_events_finish(struct live_events *events)
{
    /* Lost events have had their place among the others, but whole buffers have none. */
    events->caller->is_incomplete |= live_explain_gaps(events->live, 0);
    type_filter_warn_silent(&events->type_filter, events->caller->observer);
    live_finish(events->live);
}
