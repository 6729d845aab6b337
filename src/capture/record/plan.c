#include "capture/record/plan.h"

#include <assert.h>

#include "base/match.h"
#include "base/wording.h"
#include "capture/record/naming.h"
#include "capture/record/profiles.h"
#include "clr/keywords.h"
#include "clr/os_events.h"
#include "formats/etl/system_events.h"
#include "model/marks.h"

void plan_deinit(struct plan *plan)
{
    provider_list_deinit(&plan->providers);
    clr_selection_deinit(&plan->picked);
    vec_deinit(&plan->helpers);
}

bool plan_was_given(const struct plan *plan, const char *provider)
{
    const struct eventpipe_provider *found = provider_list_find(&plan->providers, provider);

    return found && (!plan->has_profile || found < plan->providers.all.items + plan->given_count);
}

static struct error *add_unless_given(struct plan *plan, struct eventpipe_provider provider,
                                      const char *origin)
{
    const struct eventpipe_provider *given = provider_list_find(&plan->providers, provider.name);

    if (!given || (provider.arguments && !plan_was_given(plan, provider.name)))
        return provider_list_add(&plan->providers, provider);
    if ((provider.keywords & ~given->keywords) || !provider_enables(given, 0, provider.level))
        notify(plan->observer, NOTICE_WARNING,
               reword("%s is ignored for %s, which has its keywords and level already. Events "
                      "chosen by name add to those."),
               origin, provider.name);
    return NULL;
}

static struct error *add_profile(struct plan *plan, const struct record_profile *profile)
{
    if (!TAKE_AND_RESET(plan->has_profile, true))
        plan->given_count = plan->providers.all.count;
    plan->follows_requests |= profile->follows_requests;
    plan->follows_calls |= profile->follows_calls;
    plan->profiles_need_names |=
        !profile->needs_no_names || (profile->follows_requests && plan->given_count > 0);
    plan->samples_allocations |= profile->samples_allocations;
    plan->keeps_counters |= profile->keeps_counters;
    if (!profile->main.name)
        return NULL;
    TRY(add_unless_given(plan, profile->main, profile->name));
    for (const struct eventpipe_provider *added = profile->additions; added && added->name;
         added++) {
        TRY(vec_push(&plan->helpers, added->name));
        TRY(provider_list_add(&plan->providers, *added));
    }
    if (!profile->helper.name)
        return NULL;
    TRY(vec_push(&plan->helpers, profile->helper.name));
    return add_unless_given(plan, profile->helper, profile->name);
}

struct error *plan_add_profiles(struct plan *plan, const char *names)
{
    char *rest = arena_string(&plan->providers.texts, names);
    const struct record_profile *profile;

    TRY_ALLOC(rest);
    while (rest) {
        TRY(profile_find(trim(strsep(&rest, ",")), &profile));
        TRY(add_profile(plan, profile));
    }
    return NULL;
}

struct error *plan_include(struct plan *plan, const struct plan *other)
{
    assert(other->has_profile && other->given_count == 0 && other->picked.ids.count == 0);
    if (!TAKE_AND_RESET(plan->has_profile, true))
        plan->given_count = plan->providers.all.count;
    plan->profiles_need_names |= other->profiles_need_names;
    plan->samples_allocations |= other->samples_allocations;
    plan->keeps_counters |= other->keeps_counters;
    plan->follows_requests |= other->follows_requests;
    plan->follows_calls |= other->follows_calls;
    vec_for_each (provider, &other->providers.all)
        TRY(provider_list_add(&plan->providers, *provider));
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
    return add_unless_given(plan, runtime, reword("the runtime's keywords"));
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

struct error *plan_mark(const struct plan *plan, struct catalog *catalog)
{
    static const struct event_range allocations = {
        CLR_RUNTIME, KEYWORD_GC | KEYWORD_ALLOCATION_SAMPLING, LEVEL_INFORMATIONAL};

    vec_for_each (given, &plan->providers.all)
        TRY(mark_enabled(catalog,
                         (struct event_range){given->name, given->keywords, given->level}));
    if (plan->samples_allocations)
        TRY(mark_enabled(catalog, allocations));
    return plan->picked.ids.count > 0 || plan->has_agent ? mark_other_choices(catalog) : NULL;
}

static const struct eventpipe_provider *given_runtime(const struct plan *plan)
{
    return provider_list_find(&plan->providers, CLR_RUNTIME);
}

static bool is_from_kernel(const struct event_type *type)
{
    static const char *const providers[] = {OS_SAMPLES, OS_SYSTEM, OS_PROVIDER, NULL};

    return glob_match_any(providers, type->provider) || strcmp(type->provider, ETL_KERNEL) == 0;
}

static bool is_of_counters(const struct event_type *type)
{
    return strcmp(type->provider, RUNTIME_COUNTERS) == 0 ||
           strcmp(type->provider, METERS_PROVIDER) == 0;
}

bool plan_wants(const struct plan *plan, const struct event_type *type)
{
    const struct eventpipe_provider *given = provider_list_find(&plan->providers, type->provider);

    if (strcmp(type->provider, CLR_RUNTIME) != 0)
        return given || (plan->has_kernel_events && is_from_kernel(type)) ||
               (plan->keeps_counters && is_of_counters(type));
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
               naming_event_of(type) || naming_is_offset_map(type) ||
               strcmp(type->name, "ThreadDC") == 0;
    return true;
}

bool plan_has_only_known_events(const struct plan *plan)
{
    vec_for_each (provider, &plan->providers.all) {
        if (!starts_with(provider->name, CLR_RUNTIME) &&
            strcmp(provider->name, CLR_SAMPLE_PROFILER) != 0)
            return false;
    }
    return !plan->has_kernel_events && !plan->keeps_counters;
}

bool plan_needs_sifting(const struct plan *plan)
{
    const struct eventpipe_provider *given = given_runtime(plan);

    return plan->picked.ids.count > 0 ||
           (given && plan_names_early(plan) && !provider_enables(given, 0, LEVEL_INFORMATIONAL));
}

bool plan_needs_names(const struct plan *plan)
{
    if (plan->rundown != RUNDOWN_AS_NEEDED)
        return plan->rundown != RUNDOWN_NEVER;
    return !plan->has_profile || plan->profiles_need_names || plan->has_kernel_events ||
           plan->picked.ids.count > 0;
}

bool plan_takes_stacks(const struct plan *plan)
{
    return !plan->without_stacks && (!plan->follows_requests || plan_needs_names(plan));
}

bool plan_names_early(const struct plan *plan)
{
    const struct eventpipe_provider *given = given_runtime(plan);

    /* With that keyword, each further session would force one more collection. */
    return plan_needs_names(plan) && !(given && (given->keywords & KEYWORD_GC_HEAP_COLLECT));
}
