#include "capture/record/plan.h"

#include "base/match.h"
#include "capture/record/naming.h"
#include "capture/record/profiles.h"
#include "clr/describe.h"
#include "clr/os_events.h"

enum {
    FIRST_WITH_RUNDOWN_KEYWORDS = 9, /* versions of .NET */
    FIRST_WITH_ALLOCATION_SAMPLING = 10,
};

void plan_deinit(struct plan *plan)
{
    provider_list_deinit(&plan->providers);
    clr_selection_deinit(&plan->picked);
    vec_deinit(&plan->helpers);
}

static struct error *add_unless_given(struct plan *plan, struct eventpipe_provider provider,
                                      const char *origin)
{
    const struct eventpipe_provider *given = provider_list_find(&plan->providers, provider.name);

    if (!given)
        return provider_list_add(&plan->providers, provider);
    if ((provider.keywords & ~given->keywords) || !provider_enables(given, 0, provider.level))
        notify(plan->observer, NOTICE_WARNING,
               "%s is ignored for %s, which has its keywords and level already. --event adds "
               "to those.",
               origin, provider.name);
    return NULL;
}

static struct error *add_profile(struct plan *plan, const struct profile *profile)
{
    plan->has_profile = true;
    plan->profiles_need_names |= !profile->needs_no_names;
    plan->samples_allocations |= profile->samples_allocations;
    if (profile->samples_allocations)
        return NULL;
    TRY(add_unless_given(plan, profile->main, profile->name));
    if (!profile->helper.name)
        return NULL;
    TRY(vec_push(&plan->helpers, profile->helper.name));
    return add_unless_given(plan, profile->helper, profile->name);
}

struct error *plan_add_profiles(struct plan *plan, const char *names)
{
    char *rest = arena_string(&plan->providers.texts, names);
    const struct profile *profile;

    TRY_ALLOC(rest);
    while (rest) {
        TRY(profile_find(trim(strsep(&rest, ",")), &profile));
        TRY(add_profile(plan, profile));
    }
    return NULL;
}

struct error *plan_add_keywords(struct plan *plan, const char *keywords, const char *level_name)
{
    struct eventpipe_provider runtime = {.name = CLR_RUNTIME};
    enum clr_level level = LEVEL_INFORMATIONAL;

    TRY(clr_parse_keywords(keywords, &runtime.keywords));
    if (level_name)
        TRY(clr_parse_level(level_name, &level));
    runtime.level = level;
    return add_unless_given(plan, runtime, "--clrevents");
}

struct error *plan_add_events(struct plan *plan, const char *globs, bool must_match)
{
    char *rest = arena_string(&plan->providers.texts, globs);

    TRY_ALLOC(rest);
    while (rest) {
        struct error *error = clr_select_events(&plan->picked, trim(strsep(&rest, ",")));
        if (error && (must_match || error->kind != ERROR_USAGE))
            return error;
        error_destroy(error);
    }
    return NULL;
}

static const struct eventpipe_provider *given_runtime(const struct plan *plan)
{
    return provider_list_find(&plan->providers, CLR_RUNTIME);
}

/* Where there are only ticks, their level brings the GC's other verbose events too. */
static struct eventpipe_provider allocation_provider(unsigned runtime_major)
{
    if (runtime_major < FIRST_WITH_ALLOCATION_SAMPLING)
        return (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_GC, LEVEL_VERBOSE};
    return (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_GC | KEYWORD_ALLOCATION_SAMPLING,
                                       LEVEL_INFORMATIONAL};
}

static bool is_from_kernel(const struct event_type *type)
{
    static const char *const providers[] = {OS_SAMPLES, OS_SYSTEM, OS_PROVIDER, NULL};

    return glob_match_any(providers, type->provider);
}

bool plan_wants(const struct plan *plan, const struct event_type *type)
{
    const struct eventpipe_provider *given = provider_list_find(&plan->providers, type->provider);

    if (strcmp(type->provider, CLR_RUNTIME) != 0)
        return given || (plan->has_kernel_events && is_from_kernel(type));
    return (given && provider_enables(given, type->keywords, type->level)) ||
           clr_is_selected(&plan->picked, type->id) ||
           (plan->samples_allocations &&
            (type->keywords & (KEYWORD_GC | KEYWORD_ALLOCATION_SAMPLING)));
}

bool plan_keeps(const struct plan *plan, const struct event_type *type)
{
    if (plan->has_agent || plan_wants(plan, type))
        return true;
    if (strcmp(type->provider, CLR_RUNTIME) == 0)
        return plan_names_early(plan) && naming_event_of(type);
    if (strcmp(type->provider, CLR_RUNDOWN) == 0)
        return plan->picked.ids.count == 0 || plan->rundown == RUNDOWN_ALWAYS ||
               naming_event_of(type) || naming_is_offset_map(type);
    return true;
}

bool plan_has_only_known_events(const struct plan *plan)
{
    vec_for_each (provider, &plan->providers.all) {
        if (!starts_with(provider->name, CLR_RUNTIME) &&
            strcmp(provider->name, CLR_SAMPLE_PROFILER) != 0)
            return false;
    }
    return !plan->has_kernel_events;
}

bool plan_needs_sifting(const struct plan *plan)
{
    const struct eventpipe_provider *given = given_runtime(plan);

    return plan->picked.ids.count > 0 ||
           (given && plan_names_early(plan) && !provider_enables(given, 0, LEVEL_INFORMATIONAL));
}

static bool needs_names(const struct plan *plan)
{
    if (plan->rundown != RUNDOWN_AS_NEEDED)
        return plan->rundown != RUNDOWN_NEVER;
    return !plan->has_profile || plan->profiles_need_names || plan->has_kernel_events ||
           plan->picked.ids.count > 0;
}

bool plan_names_early(const struct plan *plan)
{
    const struct eventpipe_provider *given = given_runtime(plan);

    /* With that keyword, each further session would force one more collection. */
    return needs_names(plan) && !(given && (given->keywords & KEYWORD_GC_HEAP_COLLECT));
}

static uint64_t rundown_keywords(const struct plan *plan, unsigned runtime_major)
{
    if (plan->rundown == RUNDOWN_ALWAYS)
        return RUNDOWN_DEFAULT;
    if (plan->rundown != RUNDOWN_AS_NEEDED)
        return 0;
    if (!needs_names(plan))
        return runtime_major < FIRST_WITH_RUNDOWN_KEYWORDS ? 0 : KEYWORD_GC;
    return plan->picked.ids.count > 0 ? NAMING_RUNDOWN | KEYWORD_IL_TO_NATIVE_MAP : RUNDOWN_DEFAULT;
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
                                unsigned runtime_major)
{
    *session = (struct session_plan){0};
    TRY(gather_providers(session, plan, runtime_major));
    session->request = (struct eventpipe_request){
        .providers = session->providers.all.items,
        .provider_count = session->providers.all.count,
        .buffer_bytes = plan->buffer_bytes,
        .rundown_keywords = rundown_keywords(plan, runtime_major),
        .with_stacks = !plan->without_stacks,
        .blocking = plan->blocking,
        .oldest_version = plan->blocking ? COLLECT_BLOCKING : 0,
    };

    struct eventpipe_provider *runtime = provider_list_find(&session->providers, CLR_RUNTIME);
    if (!runtime)
        return NULL;
    session->needs_verbose_peer = plan_names_early(plan) && runtime->level != LEVEL_VERBOSE;
    return list_unwanted(session, plan, runtime);
}

void session_plan_deinit(struct session_plan *session)
{
    provider_list_deinit(&session->providers);
    vec_deinit(&session->unwanted_ids);
}
