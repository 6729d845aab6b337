#include "analysis/counters/wishes.h"

#include <string.h>
#include <strings.h>

#include "base/match.h"

#define ONLY_EVENT_COUNTERS "EventCounters\\"

void wishes_deinit(struct wishes *wishes)
{
    vec_deinit(&wishes->all);
    arena_deinit(&wishes->texts);
}

struct wish *wishes_find(const struct wishes *wishes, const char *provider, const char *name)
{
    vec_for_each (wish, &wishes->all) {
        if (strcasecmp(wish->provider, provider) == 0 &&
            (!wish->name || strcasecmp(wish->name, name) == 0))
            return wish;
    }
    return NULL;
}

static struct error *add(struct wishes *wishes, const char *provider, const char *name,
                         bool skips_meter)
{
    size_t kept = 0;

    vec_for_each (other, &wishes->all) {
        if (strcasecmp(other->provider, provider) == 0 && other->skips_meter != skips_meter)
            return error_usage("%s is given both with and without " ONLY_EVENT_COUNTERS, provider);
    }
    if (wishes_find(wishes, provider, name ?: ""))
        return NULL;
    vec_for_each (other, &wishes->all) {
        if (name || strcasecmp(other->provider, provider) != 0)
            wishes->all.items[kept++] = *other;
    }
    wishes->all.count = kept;
    struct series stand_in = {provider, name ?: "", "", "", "", SERIES_SILENT};
    return vec_push(&wishes->all, (struct wish){provider, name, skips_meter, .stand_in = stand_in});
}

/* `names` is what stood in the brackets, or NULL. */
static struct error *add_provider(struct wishes *wishes, char *provider, char *names)
{
    bool skips_meter = strncasecmp(provider, ONLY_EVENT_COUNTERS, strlen(ONLY_EVENT_COUNTERS)) == 0;
    bool has_names = false;

    provider += skips_meter ? strlen(ONLY_EVENT_COUNTERS) : 0;
    if (!*provider)
        return error_usage("a provider's name is empty");
    while (names) {
        const char *name = trim(strsep(&names, ","));
        if (*name)
            TRY(add(wishes, provider, name, skips_meter));
        has_names |= *name != '\0';
    }
    return has_names ? NULL : add(wishes, provider, NULL, skips_meter);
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

struct error *wishes_parse(struct wishes *wishes, const char *text)
{
    /* These would end the argument by which the names reach the runtime. */
    const char *forbidden = strpbrk(text, ";=\"");
    char *rest = arena_string(&wishes->texts, text);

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
        TRY(add_provider(wishes, provider, names));
    }
    return NULL;
}
