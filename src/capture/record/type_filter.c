#include "capture/record/type_filter.h"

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

void type_filter_deinit(struct type_filter *type_filter)
{
    vec_deinit(&type_filter->entries);
}

struct error *type_filter_add(struct type_filter *type_filter, const struct event_type *type)
{
    TRY(vec_extend_to(&type_filter->entries, (size_t)type->index + 1));
    type_filter->entries.items[type->index] = (struct type_verdict){
        .type = type,
        .is_wanted = type == &events_lost || plan_wants(type_filter->plan, type),
        .is_kept = plan_keeps(type_filter->plan, type),
        .names_code = naming_event_of(type),
    };
    return NULL;
}

static bool is_excused(const struct type_filter *type_filter, const char *provider)
{
    vec_for_each (entry, &type_filter->entries) {
        if (entry->type && entry->is_wanted && strcasecmp(entry->type->provider, provider) == 0)
            return true;
    }
    vec_for_each (helper, &type_filter->plan->helpers) {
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

void type_filter_warn_silent(const struct type_filter *type_filter, struct observer *observer)
{
    const struct plan *plan = type_filter->plan;
    bool has_picks = plan->picked.ids.count > 0 || plan->samples_allocations;

    vec_for_each (provider, &plan->providers.all) {
        if (!is_excused(type_filter, provider->name))
            notify_error(observer, silence_of(provider->name));
    }
    if (has_picks && !provider_list_find(&plan->providers, CLR_RUNTIME) &&
        !is_excused(type_filter, CLR_RUNTIME))
        notify_error(observer, silence_of(CLR_RUNTIME));
}
