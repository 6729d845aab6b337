#include "capture/record/census.h"

#include <strings.h>

#include "base/suggest.h"
#include "capture/record/naming.h"

/* Only to correct typing: a runtime cannot be asked which providers it has. */
static const char *const well_known[] = {
    CLR_RUNTIME,
    CLR_SAMPLE_PROFILER,
    "Microsoft-AspNetCore-Server-Kestrel",
    "Microsoft-Diagnostics-DiagnosticSource",
    "Microsoft-Extensions-Logging",
    "Microsoft.AspNetCore.Hosting",
    "System.Buffers.ArrayPoolEventSource",
    "System.Diagnostics.Metrics",
    "System.Net.Http",
    "System.Net.NameResolution",
    "System.Net.Security",
    "System.Net.Sockets",
    "System.Runtime",
    "System.Threading.Tasks.TplEventSource",
};

void census_deinit(struct census *census)
{
    vec_deinit(&census->entries);
}

struct error *census_add(struct census *census, const struct event_type *type)
{
    TRY(vec_extend_to(&census->entries, (size_t)type->index + 1));
    census->entries.items[type->index] = (struct census_entry){
        .type = type,
        .is_wanted = type == &events_lost || plan_wants(census->plan, type),
        .is_kept = plan_keeps(census->plan, type),
        .names_code = naming_event_of(type),
    };
    return NULL;
}

static bool is_excused(const struct census *census, const char *provider)
{
    vec_for_each (entry, &census->entries) {
        if (entry->type && entry->is_wanted && strcasecmp(entry->type->provider, provider) == 0)
            return true;
    }
    vec_for_each (helper, &census->plan->helpers) {
        if (strcasecmp(*helper, provider) == 0)
            return true;
    }
    return false;
}

static struct error *silence_of(const char *provider)
{
    struct error *error = error_new("%s produced no events", provider);
    struct suggestions nearest = {.typed = provider};

    for (size_t i = 0; i < ARRAY_SIZE(well_known); i++) {
        if (strcmp(well_known[i], provider) == 0)
            return error_hint(error, "None of those that were chosen happened meanwhile.");
        suggestions_offer(&nearest, well_known[i]);
    }
    error = error_hint(error, "Check its keywords, its level, and its name, where case matters.");
    return error_suggest(error, &nearest);
}

void census_warn_silent(const struct census *census, struct observer *observer)
{
    const struct plan *plan = census->plan;
    bool has_picks = plan->picked.ids.count > 0 || plan->samples_allocations;

    vec_for_each (provider, &plan->providers.all) {
        if (!is_excused(census, provider->name))
            notify_error(observer, silence_of(provider->name));
    }
    if (has_picks && !provider_list_find(&plan->providers, CLR_RUNTIME) &&
        !is_excused(census, CLR_RUNTIME))
        notify_error(observer, silence_of(CLR_RUNTIME));
}
