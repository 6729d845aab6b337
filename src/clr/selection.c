#include "clr/selection.h"

#include <string.h>
#include <strings.h>

#include "base/match.h"
#include "base/suggest.h"
#include "clr/describe.h"

/* Where a keyword has several names, the usual one is first. */
static const struct enumerator keyword_names[] = {
    {KEYWORD_GC, "gc"},
    {KEYWORD_GC_HANDLE, "gchandle"},
    {KEYWORD_ASSEMBLY_LOADER, "assemblyloader"},
    {KEYWORD_ASSEMBLY_LOADER, "fusion"},
    {KEYWORD_ASSEMBLY_LOADER, "binder"},
    {KEYWORD_LOADER, "loader"},
    {KEYWORD_JIT, "jit"},
    {KEYWORD_NGEN, "ngen"},
    {KEYWORD_START_ENUMERATION, "startenumeration"},
    {KEYWORD_END_ENUMERATION, "endenumeration"},
    {KEYWORD_SECURITY, "security"},
    {KEYWORD_APP_DOMAIN_RESOURCES, "appdomainresourcemanagement"},
    {KEYWORD_JIT_TRACING, "jittracing"},
    {KEYWORD_INTEROP, "interop"},
    {KEYWORD_CONTENTION, "contention"},
    {KEYWORD_EXCEPTION, "exception"},
    {KEYWORD_THREADING, "threading"},
    {KEYWORD_IL_TO_NATIVE_MAP, "jittedmethodiltonativemap"},
    {KEYWORD_SUPPRESS_NGEN, "overrideandsuppressngenevents"},
    {KEYWORD_TYPE, "type"},
    {KEYWORD_GC_HEAP_DUMP, "gcheapdump"},
    {KEYWORD_GC_SAMPLED_HIGH, "gcsampledobjectallocationhigh"},
    {KEYWORD_GC_SURVIVAL, "gcheapsurvivalandmovement"},
    {KEYWORD_GC_HEAP_COLLECT, "gcheapcollect"},
    {KEYWORD_GC_HEAP_COLLECT, "managedheapcollect"},
    {KEYWORD_GC_HEAP_COLLECT, "managedheadcollect"}, /* as dotnet-trace spells it */
    {KEYWORD_GC_TYPE_NAMES, "gcheapandtypenames"},
    {KEYWORD_GC_SAMPLED_LOW, "gcsampledobjectallocationlow"},
    {KEYWORD_PERF_TRACK, "perftrack"},
    {KEYWORD_STACK, "stack"},
    {KEYWORD_THREAD_TRANSFER, "threadtransfer"},
    {KEYWORD_DEBUGGER, "debugger"},
    {KEYWORD_MONITORING, "monitoring"},
    {KEYWORD_CODE_SYMBOLS, "codesymbols"},
    {KEYWORD_EVENT_SOURCE, "eventsource"},
    {KEYWORD_COMPILATION, "compilation"},
    {KEYWORD_COMPILATION_DIAGNOSTIC, "compilationdiagnostic"},
    {KEYWORD_METHOD_DIAGNOSTIC, "methoddiagnostic"},
    {KEYWORD_TYPE_DIAGNOSTIC, "typediagnostic"},
    {KEYWORD_JIT_INSTRUMENTATION, "jitinstrumentationdata"},
    {KEYWORD_PROFILER, "profiler"},
    {KEYWORD_WAIT_HANDLE, "waithandle"},
    {KEYWORD_ALLOCATION_SAMPLING, "allocationsampling"},
};

static const struct enumerator level_names[] = {
    {LEVEL_ALWAYS, "logalways"}, {LEVEL_CRITICAL, "critical"},           {LEVEL_ERROR, "error"},
    {LEVEL_WARNING, "warning"},  {LEVEL_INFORMATIONAL, "informational"}, {LEVEL_VERBOSE, "verbose"},
};

/* `kind` is for the message. With no name near the typed one, the hint is `advice`. */
struct vocabulary {
    const char *kind;
    const struct enumerator *words;
    size_t count;
    const char *advice;
};

static const struct vocabulary keyword_vocabulary = {
    "keyword",
    keyword_names,
    ARRAY_SIZE(keyword_names),
    "Join keywords with '+', as in gc+exception+contention+jit+loader+threading.",
};

static const struct vocabulary level_vocabulary = {
    "level",
    level_names,
    ARRAY_SIZE(level_names),
    "The levels are logalways, critical, error, warning, informational and verbose, or 0 to 5.",
};

static struct error *look_up(const struct vocabulary *vocabulary, const char *typed,
                             uint64_t *value)
{
    struct suggestions nearest = {.typed = typed};

    for (size_t i = 0; i < vocabulary->count; i++) {
        if (strcasecmp(vocabulary->words[i].name, typed) == 0) {
            *value = vocabulary->words[i].value;
            return NULL;
        }
        suggestions_offer(&nearest, vocabulary->words[i].name);
    }
    struct error *error = error_usage("the runtime has no %s '%s'", vocabulary->kind, typed);
    if (nearest.count == 0)
        return error_hint(error, "%s", vocabulary->advice);
    return error_suggest(error, &nearest);
}

struct error *clr_parse_keywords(const char *text, uint64_t *keywords)
{
    CLEANUP(free_pointer) char *copy = strdup(text);

    TRY_ALLOC(copy);
    *keywords = 0;
    for (char *rest = copy; rest;) {
        uint64_t keyword;
        TRY(look_up(&keyword_vocabulary, strsep(&rest, "+"), &keyword));
        *keywords |= keyword;
    }
    return NULL;
}

struct error *clr_parse_level(const char *text, enum clr_level *level)
{
    uint64_t number;

    if (*text && !text[strspn(text, "0123456789")])
        number = strtoull(text, NULL, 10);
    else
        TRY(look_up(&level_vocabulary, text, &number));
    *level = MIN(number, LEVEL_VERBOSE);
    return NULL;
}

static const char *usual_name_at(const struct vocabulary *vocabulary, size_t index)
{
    const struct enumerator *words = vocabulary->words;

    for (size_t i = 0; i < vocabulary->count; i++) {
        if ((i == 0 || words[i].value != words[i - 1].value) && index-- == 0)
            return words[i].name;
    }
    return NULL;
}

const char *clr_keyword_name_at(size_t index)
{
    return usual_name_at(&keyword_vocabulary, index);
}

const char *clr_level_name_at(size_t index)
{
    return usual_name_at(&level_vocabulary, index);
}

const char *clr_keyword_name(uint64_t keyword)
{
    for (size_t i = 0; i < ARRAY_SIZE(keyword_names); i++) {
        if (keyword_names[i].value == keyword)
            return keyword_names[i].name;
    }
    return NULL;
}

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
    error = error_hint(error, "An application's own events come with --providers NAME.");
    return error_suggest(error, &nearest);
}
