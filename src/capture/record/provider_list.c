#include "capture/record/provider_list.h"

#include <errno.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/match.h"
#include "base/wording.h"
#include "clr/keywords.h"
#include "formats/etl/record.h"

#define LINE_BREAK "\r\n"
#define HEX_DIGITS "0123456789abcdefABCDEF"

void provider_list_deinit(struct provider_list *list)
{
    vec_deinit(&list->all);
    arena_deinit(&list->texts);
}

struct eventpipe_provider *provider_list_find(const struct provider_list *list, const char *name)
{
    vec_for_each (provider, &list->all) {
        if (strcasecmp(provider->name, name) == 0)
            return provider;
    }
    return NULL;
}

/* Whether one of the rules is the same, or only lists more properties. */
static bool is_covered(const char *rule, size_t size, const char *rules, bool by_same)
{
    for (; *rules && *rules != '"'; rules += strspn(rules, LINE_BREAK)) {
        size_t other = strcspn(rules, LINE_BREAK "\"");
        if (other >= size + !by_same && memcmp(rules, rule, size) == 0 &&
            memmem(rule, size, ":-", 2))
            return true;
        rules += other;
    }
    return false;
}

static void append_rules(struct buffer *out, const char *rules, const char *others, bool by_same)
{
    for (; *rules && *rules != '"'; rules += strspn(rules, LINE_BREAK)) {
        size_t size = strcspn(rules, LINE_BREAK "\"");
        if (size > 0 && !is_covered(rules, size, others, by_same))
            buffer_printf(out, "%.*s" LINE_BREAK, (int)size, rules);
        rules += size;
    }
}

/* Two rules for one event would give it twice. */
static struct error *join_rules(struct provider_list *list, struct eventpipe_provider *known,
                                const char *added)
{
    CLEANUP(buffer_deinit) struct buffer joined = {0};

    if (!starts_with(known->arguments, RULES_OPENING) || !starts_with(added, RULES_OPENING))
        return error_usage("%s is given arguments twice", known->name);
    if (strcmp(known->arguments, added) == 0)
        return NULL;

    const char *first = added + strlen(RULES_OPENING);
    const char *second = known->arguments + strlen(RULES_OPENING);
    buffer_puts(&joined, RULES_OPENING);
    append_rules(&joined, first, second, true);
    append_rules(&joined, second, first, false);
    buffer_puts(&joined, strchr(second, '"') ?: "\"");
    return arena_take_text(&list->texts, &joined, &known->arguments);
}

struct error *provider_list_add(struct provider_list *list, struct eventpipe_provider provider)
{
    struct eventpipe_provider *known = provider_list_find(list, provider.name);

    if (!known)
        return vec_push(&list->all, provider);
    if (known->arguments && provider.arguments)
        TRY(join_rules(list, known, provider.arguments));
    known->arguments = known->arguments ?: provider.arguments;
    known->keywords |= provider.keywords;
    known->level = known->level == LEVEL_ALWAYS || provider.level == LEVEL_ALWAYS
                       ? LEVEL_ALWAYS
                       : MAX(known->level, provider.level);
    return NULL;
}

bool provider_enables(const struct eventpipe_provider *provider, uint64_t keywords, unsigned level)
{
    return (keywords == 0 || (keywords & provider->keywords)) &&
           (provider->level == LEVEL_ALWAYS || level <= provider->level);
}

/* Arguments such as FilterAndPayloadSpecs need line breaks, and are typed with "\r\n". */
static void unescape(char *text)
{
    static const char letters[] = "nrt";
    static const char controls[] = "\n\r\t";
    char *out = text;

    for (; *text; text++) {
        bool is_escaped = *text == '\\' && text[1];
        text += is_escaped;
        const char *letter = is_escaped ? strchr(letters, *text) : NULL;
        *out++ = *(letter ? &controls[letter - letters] : text);
    }
    *out = '\0';
}

/* As strsep() for a comma, but not one between quotes. NULL if a quote is left open. */
static char *take_entry(char **rest)
{
    char *entry = *rest;
    bool is_quoted = false;
    char *end = entry;

    for (; *end && (is_quoted || *end != ','); end++)
        is_quoted ^= *end == '"';
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return is_quoted ? NULL : entry;
}

static struct error *parse_keywords(const char *text, uint64_t *keywords)
{
    const char *digits = strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;

    errno = 0;
    *keywords = strtoull(digits, NULL, 16);
    if (*digits && !digits[strspn(digits, HEX_DIGITS)] && errno == 0)
        return NULL;
    return error_hint(
        error_usage("the keywords '%s' are not a hexadecimal number", text),
        reword("Write NAME:0x1F:5. The runtime's keywords can also be chosen by name."));
}

/* The runtime heeds case, and would silently record nothing. */
static const char *as_runtime_spells(const char *name)
{
    static const char *const own[] = {CLR_RUNTIME, CLR_RUNDOWN, CLR_SAMPLE_PROFILER};

    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        if (strcasecmp(own[i], name) == 0)
            return own[i];
    }
    return name;
}

static struct error *parse_provider(char *entry, bool takes_guids,
                                    struct eventpipe_provider *provider)
{
    enum clr_level level = LEVEL_INFORMATIONAL;
    struct guid guid;

    *provider = (struct eventpipe_provider){.name = as_runtime_spells(trim(strsep(&entry, ":")))};
    if (!*provider->name)
        return error_usage("a provider has no name");
    if (guid_parse(provider->name, &guid)) {
        if (!takes_guids)
            return error_hint(error_usage("'%s' is a GUID", provider->name),
                              "The runtime knows providers only by name.");
        provider->name = clr_provider_with_guid(&guid) ?: provider->name;
    }
    if (!entry) {
        /* With no keywords an EventSource drops events. One of the runtime's is an order to it. */
        provider->keywords = UINT64_MAX;
        if (strcmp(provider->name, CLR_RUNTIME) == 0)
            provider->keywords &= ~KEYWORD_GC_HEAP_COLLECT;
        provider->level = LEVEL_VERBOSE;
        return NULL;
    }

    const char *keywords = trim(strsep(&entry, ":"));
    const char *level_name = entry ? trim(strsep(&entry, ":")) : "";
    if (*keywords)
        TRY(parse_keywords(keywords, &provider->keywords));
    if (*level_name)
        TRY(clr_parse_level(level_name, &level));
    provider->level = level;
    provider->arguments = entry && *entry ? entry : NULL;
    if (provider->arguments && !strchr(provider->arguments, '='))
        return error_usage("the arguments '%s' are not KEY=VALUE;...", provider->arguments);
    return NULL;
}

struct error *provider_list_parse(struct provider_list *list, const char *text)
{
    char *rest = arena_string(&list->texts, text);
    struct eventpipe_provider provider;

    TRY_ALLOC(rest);
    unescape(rest);
    while (rest) {
        char *entry = take_entry(&rest);
        if (!entry)
            return error_usage("a quote is left open in '%s'", text);
        entry = trim(entry);
        if (!*entry)
            continue;
        TRY(parse_provider(entry, list->takes_guids, &provider));
        TRY(provider_list_add(list, provider));
    }
    return NULL;
}
