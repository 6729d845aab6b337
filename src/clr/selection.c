#include "clr/selection.h"

#include <string.h>

#include "base/match.h"
#include "base/suggest.h"
#include "base/wording.h"
#include "clr/describe.h"

void clr_selection_deinit(struct clr_selection *selection)
{
    vec_deinit(&selection->ids);
}

bool clr_is_selected(const struct clr_selection *selection, uint32_t id)
{
    vec_for_each (selected, &selection->ids) {
        if (*selected == id)
            return true;
    }
    return false;
}

/*
 * Any one of an event's keywords enables it. The lowest is that of its own subject; the others
 * bring unrelated events, and some even force a collection.
 */
static uint64_t least_keywords(const struct event_type *type)
{
    uint64_t lowest = type->keywords & -type->keywords;

    /* The runtime looks at these only while it is reporting on something else. */
    if (lowest & (KEYWORD_GC_HANDLE | KEYWORD_TYPE))
        return lowest | KEYWORD_GC;
    if (lowest & (KEYWORD_IL_TO_NATIVE_MAP | KEYWORD_METHOD_DIAGNOSTIC))
        return lowest | KEYWORD_JIT;
    return lowest;
}

/* These keywords slow every allocation down, which nobody means by "GC*". */
static bool is_meant_by(const struct event_type *type, const char *pattern)
{
    bool is_costly =
        type->keywords == KEYWORD_GC_SAMPLED_HIGH || type->keywords == KEYWORD_GC_SAMPLED_LOW;

    return glob_match(pattern, type->name) && (!is_costly || strcasestr(pattern, "SampledObject"));
}

/* Events such as MethodLoadVerbose are declared informational, but not sent at that level. */
static enum clr_level least_level(const struct event_type *type)
{
    return strstr(type->name, "Verbose") ? LEVEL_VERBOSE : type->level;
}

struct error *clr_select_events(struct clr_selection *selection, const char *pattern)
{
    struct suggestions nearest = {.typed = pattern};
    struct clr_event_iterator iterator = {0};
    struct event_type type;
    bool has_matched = false;

    while (clr_next_event(&iterator, &type)) {
        if (strcmp(type.provider, CLR_RUNTIME) != 0)
            continue;
        suggestions_offer(&nearest, type.name);
        if (!is_meant_by(&type, pattern))
            continue;
        has_matched = true;
        selection->keywords |= least_keywords(&type);
        selection->level = MAX(selection->level, least_level(&type));
        if (!clr_is_selected(selection, type.id))
            TRY(vec_push(&selection->ids, type.id));
    }
    if (has_matched)
        return NULL;
    struct error *error = error_usage("no event of the runtime matches '%s'", pattern);
    error = error_hint(error, reword("An application's own events come from its own provider."));
    return error_suggest(error, &nearest);
}
