#include "session/backends/agent.h"

#include "clr/providers.h"

struct error *sampling_plan_names(struct plan *plan)
{
    const struct eventpipe_provider names = {
        CLR_RUNTIME, KEYWORD_JIT | KEYWORD_LOADER | KEYWORD_IL_TO_NATIVE_MAP, LEVEL_VERBOSE};

    plan->has_agent = true;
    TRY(vec_push(&plan->helpers, CLR_RUNTIME));
    return provider_list_add(&plan->providers, names);
}

void sampling_explain(const struct sampling_settings *settings, struct gaps *gaps,
                      struct observer *observer)
{
    uint64_t lost = TAKE_AND_RESET(gaps->lost_events, 0);

    if (lost > 0)
        notify(observer, NOTICE_WARNING,
               "%s event%s lost, since clrlens could not keep up, so the figures are %s",
               human_count(lost).text, lost == 1 ? " was" : "s were",
               settings->samples_malloc ? "unreliable" : "too low");
}
