#include "session/live_events.h"

#include "base/match.h"
#include "capture/record/backlog.h"

static struct error *await_more(struct live_events *events)
{
    struct table *log = events->input->log;

    if (events->never_waits)
        return backlog_nothing_yet();
    if (log && log->row_count > 0)
        TRY(table_flush(log));
    if (events->live.caller->check_reader)
        TRY(events->live.caller->check_reader());
    return live_wait(&events->live);
}

static struct error *next(struct source *source, const struct event **event)
{
    struct live_events *events = CONTAINER_OF(source, struct live_events, source);
    const struct type_verdict *entry;

    for (;;) {
        *event = mixer_next(&events->live.mixer);
        if (!*event && live_has_ended(&events->live))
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
    source->info = events->live.mixer.info;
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

static struct error *plan_from_filters(struct plan *plan, const struct trace_settings *filters)
{
    for (size_t i = 0; i < filters->providers.count; i++)
        TRY(enable_named_providers(plan, filters->providers.items[i]));

    bool has_only_runtime = plan->providers.all.count == 0;
    for (size_t i = 0; i < filters->events.count; i++)
        TRY(plan_add_events(plan, filters->events.items[i], has_only_runtime));
    return plan_is_empty(plan) ? plan_add_profiles(plan, "dotnet-common") : NULL;
}

struct error *live_events_init(struct live_events *events, struct trace_input *input,
                               const struct trace_settings *filters,
                               const struct live_settings *settings, struct caller *caller)
{
    struct live *live = &events->live;
    bool has_stacks = input->need >= TRACE_STACKS;

    *events = (struct live_events){
        .type_filter = {.plan = &live->plan},
        .source = {next, destroy},
        .input = input,
    };
    TRY(live_init(live, settings, caller));
    TRY(plan_from_filters(&live->plan, filters));
    if (input->is_filtered && plan_has_only_known_events(&live->plan))
        TRY(filter_review(input->filter, NULL));
    live->plan.rundown = has_stacks ? RUNDOWN_ONLY_OPENING : RUNDOWN_NEVER;
    live->plan.without_stacks = !has_stacks;
    live->request.keeps_off_stdout = true;
    live->feed_options.source =
        (struct source_options){.catalog = &input->catalog, .without_stacks = !has_stacks};

    live->takes_several = true;
    TRY(live_connect(live));
    TRY(live_start(live));
    input->source = &events->source;
    return NULL;
}

void live_events_deinit(struct live_events *events)
{
    if (events->input)
        events->input->source = NULL;
    live_deinit(&events->live);
    type_filter_deinit(&events->type_filter);
}

void live_events_finish(struct live_events *events)
{
    type_filter_warn_silent(&events->type_filter, events->live.mixer.observer);
    live_finish(&events->live);
}
