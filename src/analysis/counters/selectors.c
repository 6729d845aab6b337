#include "analysis/counters/selectors.h"

#include <string.h>
#include <strings.h>

#include "base/match.h"

#define ONLY_EVENT_COUNTERS "EventCounters\\"

void counter_selectors_deinit(struct counter_selectors *selectors)
{
    vec_deinit(&selectors->all);
    arena_deinit(&selectors->texts);
}

bool counter_selector_matches(const struct counter_selector *selector, const char *provider,
                              const char *name, bool is_from_meter)
{
    return !(is_from_meter && selector->skips_meter) && glob_match(selector->provider, provider) &&
           (!selector->name || glob_match(selector->name, name));
}

struct counter_selector *counter_selectors_find(const struct counter_selectors *selectors,
                                                const char *provider, const char *name,
                                                bool is_from_meter)
{
    vec_for_each (selector, &selectors->all) {
        if (counter_selector_matches(selector, provider, name, is_from_meter))
            return selector;
    }
    return NULL;
}

static struct error *add(struct counter_selectors *selectors, const char *provider,
                         const char *name, bool skips_meter)
{
    size_t kept = 0;

    vec_for_each (other, &selectors->all) {
        if (strcasecmp(other->provider, provider) != 0)
            continue;
        if (other->skips_meter != skips_meter)
            return error_usage("%s is given both with and without " ONLY_EVENT_COUNTERS, provider);
        if (!other->name || strcasecmp(other->name, name ?: "") == 0)
            return NULL;
    }
    vec_for_each (other, &selectors->all) {
        if (name || strcasecmp(other->provider, provider) != 0)
            selectors->all.items[kept++] = *other;
    }
    selectors->all.count = kept;
    struct series placeholder = {provider, name ?: "", "", "", "", SERIES_SILENT};
    return vec_push(&selectors->all, (struct counter_selector){provider, name, skips_meter,
                                                               .placeholder = placeholder});
}

/* `names` is what stood in the brackets, or NULL. */
static struct error *add_provider(struct counter_selectors *selectors, char *provider, char *names)
{
    bool skips_meter = strncasecmp(provider, ONLY_EVENT_COUNTERS, strlen(ONLY_EVENT_COUNTERS)) == 0;
    bool has_names = false;

    provider += skips_meter ? strlen(ONLY_EVENT_COUNTERS) : 0;
    if (!*provider)
        return error_usage("a provider's name is empty");
    while (names) {
        const char *name = trim(strsep(&names, ","));
        if (*name)
            TRY(add(selectors, provider, name, skips_meter));
        has_names |= *name != '\0';
    }
    return has_names ? NULL : add(selectors, provider, NULL, skips_meter);
}

/* Cuts "NAME,...]" and the comma after it off `*rest`. */
static struct error *cut_names(char **rest, char **names)
{
    *names = strsep(rest, "]");
    if (!*rest || strchr(*names, '['))
        return error_usage("a '[' has no ']'");
    const char *after = trim(strsep(rest, ","));
    return *after ? error_usage("'%s' follows a ']' without a comma", after) : NULL;
}

struct error *counter_selectors_parse(struct counter_selectors *selectors, const char *text)
{
    /* These would end the argument by which the names reach the runtime. */
    const char *forbidden = strpbrk(text, ";=\"");
    char *rest = arena_string(&selectors->texts, text);

    TRY_ALLOC(rest);
    if (forbidden)
        return error_usage("a name cannot have '%c'; commas separate them", *forbidden);
    while (rest) {
        bool has_names = rest[strcspn(rest, ",[")] == '[';
        char *provider = trim(strsep(&rest, ",["));
        char *names = NULL;
        if (strchr(provider, ']'))
            return error_usage("a ']' has no '['");
        if (has_names)
            TRY(cut_names(&rest, &names));
        TRY(add_provider(selectors, provider, names));
    }
    return NULL;
}
