#include "capture/record/session_plan.h"

#include "base/match.h"
#include "capture/agent/guard.h"
#include "capture/eventpipe/unloading.h"
#include "capture/precautions.h"
#include "capture/record/counter_providers.h"
#include "capture/record/naming.h"
#include "capture/record/stackless.h"
#include "clr/describe.h"
#include "clr/runtimes.h"

/* Where there are only ticks, their level brings the GC's other verbose events too. */
static struct eventpipe_provider allocation_provider(unsigned runtime_major)
{
    if (!runtime_has(runtime_major, RUNTIME_SAMPLES_ALLOCATIONS))
        return (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_GC, LEVEL_VERBOSE};
    return (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_GC | KEYWORD_ALLOCATION_SAMPLING,
                                       LEVEL_INFORMATIONAL};
}

static uint64_t rundown_keywords(const struct plan *plan, unsigned runtime_major)
{
    if (plan->rundown == RUNDOWN_ALWAYS)
        return RUNDOWN_DEFAULT;
    if (plan->rundown != RUNDOWN_AS_NEEDED)
        return 0;
    if (!plan_needs_names(plan))
        return runtime_has(runtime_major, RUNTIME_TAKES_RUNDOWN_KEYWORDS) ? KEYWORD_GC : 0;
    return plan->picked.ids.count > 0 ? NAMING_RUNDOWN | KEYWORD_IL_TO_NATIVE_MAP : RUNDOWN_DEFAULT;
}

static uint64_t opening_keywords(const struct plan *plan)
{
    if (!plan_names_early(plan))
        return 0;
    return NAMING_RUNDOWN | (plan->has_agent ? KEYWORD_IL_TO_NATIVE_MAP : 0);
}

static uint64_t safe_part(uint64_t keywords, unsigned runtime_major, enum rundown_risk risk)
{
    return risk == RISK_UNLOADING ? rundown_without_compiled_code(keywords, runtime_major)
                                  : keywords;
}

static struct error *widen_runtime(struct session_plan *session, uint64_t keywords, unsigned level)
{
    return provider_list_add(
        &session->providers,
        (struct eventpipe_provider){CLR_RUNTIME, keywords, MAX(level, LEVEL_CRITICAL)});
}

static struct error *gather_providers(struct session_plan *session, const struct plan *plan,
                                      unsigned runtime_major)
{
    TRY(vec_append(&session->providers.all, plan->providers.all.items, plan->providers.all.count));
    if (plan->picked.ids.count > 0)
        TRY(widen_runtime(session, plan->picked.keywords, plan->picked.level));
    if (plan->samples_allocations)
        TRY(provider_list_add(&session->providers, allocation_provider(runtime_major)));
    if (plan->keeps_counters)
        TRY(providers_add_usual_counters(&session->providers, runtime_major));
    if (plan_names_early(plan))
        TRY(widen_runtime(session, NAMING_KEYWORDS, LEVEL_INFORMATIONAL));
    return NULL;
}

/*
 * On Linux each collection works out the GC's keywords and level anew, from whether these events
 * are enabled. Leaving one out would silence all that it stands for.
 */
static bool is_gc_switch(const struct event_type *type)
{
    static const char *const names[] = {"GCStart", "GCJoin", "GCGenerationRange", "SetGCHandle",
                                        NULL};

    return glob_match_any(names, type->name);
}

/* From .NET 10 on, the runtime spares itself the events that would only be thrown away. */
static struct error *list_unwanted(struct session_plan *session, const struct plan *plan,
                                   struct eventpipe_provider *runtime)
{
    struct clr_event_iterator iterator = {0};
    struct event_type type;

    while (clr_next_event(&iterator, &type)) {
        if (strcmp(type.provider, CLR_RUNTIME) == 0 && !plan_keeps(plan, &type) &&
            !is_gc_switch(&type) && provider_enables(runtime, type.keywords, type.level))
            TRY(vec_push(&session->unwanted_ids, type.id));
    }
    runtime->event_ids = session->unwanted_ids.items;
    runtime->event_id_count = session->unwanted_ids.count;
    return NULL;
}

struct error *session_plan_init(struct session_plan *session, const struct plan *plan,
                                unsigned runtime_major, enum rundown_risk risk)
{
    *session = (struct session_plan){.opening_rundown =
                                         safe_part(opening_keywords(plan), runtime_major, risk)};
    TRY(gather_providers(session, plan, runtime_major));
    if (risk == RISK_GUARDED)
        TRY(provider_list_add(&session->providers, GUARD_PROVIDER));
    if (plan->follows_requests && plan_takes_stacks(plan) &&
        runtime_has(runtime_major, RUNTIME_CHOOSES_EVENTS))
        TRY(stackless_split(plan, &session->providers, &session->stackless_providers));
    session->request = (struct eventpipe_request){
        .providers = session->providers.all.items,
        .provider_count = session->providers.all.count,
        .buffer_bytes = plan->buffer_bytes,
        .rundown_keywords = safe_part(rundown_keywords(plan, runtime_major), runtime_major, risk),
        .with_stacks = plan_takes_stacks(plan),
        .blocking = plan->blocking,
        .oldest_version = plan->blocking ? COLLECT_BLOCKING : 0,
    };
    session->stackless_request = (struct eventpipe_request){
        .providers = session->stackless_providers.all.items,
        .provider_count = session->stackless_providers.all.count,
        .blocking = plan->blocking,
        .oldest_version = MAX(session->request.oldest_version, COLLECT_EVENT_FILTER),
    };

    struct eventpipe_provider *runtime = provider_list_find(&session->providers, CLR_RUNTIME);
    if (!runtime)
        return NULL;
    /* Only the list of threads tells whose managed id a lock's owner is. */
    if (session->request.rundown_keywords && (runtime->keywords & KEYWORD_CONTENTION) &&
        runtime_has(runtime_major, RUNTIME_HAS_MANAGED_OWNERS))
        session->request.rundown_keywords |= KEYWORD_THREADING;
    session->needs_verbose_peer = plan_names_early(plan) && runtime->level != LEVEL_VERBOSE;
    return list_unwanted(session, plan, runtime);
}

/*
 * A runtime deadlocks if its first EventCounters fall due while it switches its Meters on. They go
 * to every session that has their provider, so a later one can set them going. In a runtime that
 * has not started, the order of sessions decides nothing.
 */
static void put_off_counters(struct session_plan *session, const struct ipc_client *client)
{
    struct eventpipe_provider *counters = provider_list_find(&session->providers, RUNTIME_COUNTERS);

    if (!counters || !counters->arguments || client->listener ||
        !provider_list_find(&session->providers, METERS_PROVIDER))
        return;
    session->late_counters = *counters;
    counters->arguments = NULL;
}

struct error *session_plan_check(struct session_plan *session, struct ipc_client *client)
{
    const struct eventpipe_provider *runtime = provider_list_find(&session->providers, CLR_RUNTIME);
    const uint64_t walks = KEYWORD_GC_HEAP_DUMP | KEYWORD_GC_HEAP_COLLECT;

    put_off_counters(session, client);
    client->buffer_bytes = affordable_buffer(client, session->request.buffer_bytes);
    session->stackless_request.buffer_bytes =
        session->stackless_request.provider_count > 0 ? client->buffer_bytes / 2 : 0;
    session->request.buffer_bytes = client->buffer_bytes - session->stackless_request.buffer_bytes;
    return runtime && (runtime->keywords & walks) == walks ? check_walk_is_survived(client) : NULL;
}

void session_plan_deinit(struct session_plan *session)
{
    provider_list_deinit(&session->providers);
    provider_list_deinit(&session->stackless_providers);
    vec_deinit(&session->unwanted_ids);
}
