#include "session/live_settings.h"

#include "base/wording.h"
#include "clr/keywords.h"
#include "clr/providers.h"

#define DEFAULT_BUFFER (256 * MB)

bool live_settings_are_given(const struct live_settings *settings)
{
    return settings->providers.count > 0 || settings->profiles.count > 0 || settings->keywords ||
           settings->level || settings->buffer_bytes || settings->duration || settings->follows ||
           settings->route != VIA_EVENTPIPE;
}

static void warn_of_deadlock(const struct plan *plan)
{
    bool has_counters = false;

    vec_for_each (provider, &plan->providers.all)
        has_counters |= strcasestr(provider->arguments ?: "", "EventCounterIntervalSec") != NULL;
    if (has_counters &&
        (plan->keeps_counters || provider_list_find(&plan->providers, METERS_PROVIDER)))
        notify(plan->observer, NOTICE_WARNING,
               "a runtime can deadlock at its start if it is asked for both EventCounters and "
               "Meters. Attach once it runs, or use 'clrlens top', which starts them in turn.");
}

struct error *live_settings_plan(const struct live_settings *settings, struct observer *observer,
                                 struct plan *plan)
{
    plan->observer = observer;
    plan->providers.takes_guids = settings->route == VIA_ETW;
    plan->buffer_bytes = settings->buffer_bytes ?: DEFAULT_BUFFER;
    plan->blocking = settings->buffering == BUFFER_BLOCKS;
    plan->without_guard = settings->without_agent;
    plan->is_unmasked = settings->is_unmasked;
    for (size_t i = 0; i < settings->providers.count; i++)
        TRY(error_context(provider_list_parse(&plan->providers, settings->providers.items[i]),
                          reword("the list of providers")));
    for (size_t i = 0; i < settings->profiles.count; i++)
        TRY(plan_add_profiles(plan, settings->profiles.items[i]));
    if (!target_is_given(&settings->target))
        warn_of_deadlock(plan);
    if (settings->keywords)
        return plan_add_keywords(plan, settings->keywords, settings->level);
    if (settings->level) {
        enum clr_level unused;
        TRY(clr_parse_level(settings->level, &unused));
        notify(plan->observer, NOTICE_WARNING,
               reword("a level does nothing without the runtime's keywords"));
    }
    return NULL;
}
