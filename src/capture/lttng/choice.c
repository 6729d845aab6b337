#include "capture/lttng/choice.h"

#include <inttypes.h>

#include "base/match.h"
#include "capture/process/lines.h"
#include "clr/describe.h"
#include "formats/ctf/event_types.h"

#define NO_SOURCE "clrlens-wants-none"

void lttng_choice_deinit(struct lttng_choice *choice)
{
    map_deinit(&choice->ids);
    buffer_deinit(&choice->tracepoints);
    buffer_deinit(&choice->sources);
}

/* LTTng gets all of an EventSource or nothing: no keywords, level or arguments. */
static bool is_whole_source(const struct eventpipe_provider *provider)
{
    return !starts_with(provider->name, CLR_RUNTIME) &&
           !starts_with(provider->name, "Microsoft-DotNETCore-") && !provider->arguments &&
           provider->keywords == UINT64_MAX && provider->level >= LEVEL_VERBOSE &&
           !strpbrk(provider->name, "\"\\*");
}

static bool is_chosen(struct lttng_choice *choice, const struct event_type *type)
{
    if (!plan_wants(choice->plan, type) || ends_with(type->name, "HandlerInvoked"))
        return false;
    choice->wants_throws |= type->id == EXCEPTION_THROWN;
    return type->id != EXCEPTION_THROWN || choice->may_have_throws;
}

struct error *lttng_choose(struct lttng_choice *choice, struct buffer *offered)
{
    for_each_line (name, offered) {
        struct event_type type = {.provider = CLR_RUNTIME};
        if (!starts_with(name, CTF_RUNTIME ":") || strcmp(name, CTF_EVENT_SOURCE) == 0 ||
            !clr_describe_symbol(&type, strchr(name, ':') + 1) || !is_chosen(choice, &type))
            continue;
        buffer_printf(&choice->tracepoints, "%s%s", choice->tracepoints.size ? "," : "", name);
        TRY(map_put(&choice->ids, type.id, true));
    }
    vec_for_each (provider, &choice->plan->providers.all) {
        if (is_whole_source(provider))
            buffer_printf(&choice->sources, "%sEventSourceName == \"%s\"",
                          choice->sources.size ? " || " : "", provider->name);
    }
    return buffer_check(&choice->tracepoints) ?: buffer_check(&choice->sources);
}

bool lttng_carries(const struct lttng_choice *choice, const struct event_type *type)
{
    if (strcmp(type->provider, CLR_RUNTIME) == 0)
        return map_find(&choice->ids, type->id);
    const struct eventpipe_provider *given =
        provider_list_find(&choice->plan->providers, type->provider);
    return given && is_whole_source(given) && strcmp(given->name, type->provider) == 0;
}

/* The runtime logs each source whose name contains this text, which is none or all for several. */
static const char *source_filter(const struct plan *plan)
{
    const char *filter = NULL;

    vec_for_each (provider, &plan->providers.all) {
        if (is_whole_source(provider))
            filter = filter ? "" : provider->name;
    }
    return filter ?: NO_SOURCE;
}

struct error *lttng_environment(const struct plan *plan, struct arena *arena, char **settings,
                                size_t *count)
{
    const struct eventpipe_provider *given = provider_list_find(&plan->providers, CLR_RUNTIME);
    uint64_t keywords = plan->picked.keywords | (given ? given->keywords : 0);
    unsigned level = MAX(MAX(plan->picked.level, given ? given->level : 0), LEVEL_CRITICAL);

    if (plan->samples_allocations)
        keywords |= KEYWORD_GC | KEYWORD_ALLOCATION_SAMPLING;
    if (plan->samples_allocations || (given && given->level == LEVEL_ALWAYS))
        level = LEVEL_VERBOSE;
    TRY_ALLOC(settings[(*count)++] = arena_string(arena, "DOTNET_EnableEventLog=1"));
    TRY_ALLOC(settings[(*count)++] = arena_string(arena, "COMPlus_EnableEventLog=1"));
    /* Otherwise it prepares the events of every keyword, and of every EventSource. Without the
     * last colon it reads past the end of the text. */
    TRY_ALLOC(settings[(*count)++] = arena_printf(
                  arena, "COMPlus_LTTngConfig=%s:%" PRIx64 ":%u:", CLR_RUNTIME, keywords, level));
    TRY_ALLOC(settings[(*count)++] =
                  arena_printf(arena, "COMPlus_EventSourceFilter=%s", source_filter(plan)));
    return NULL;
}
