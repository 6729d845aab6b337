#include "clr/keywords.h"

#include <string.h>
#include <strings.h>

#include "base/suggest.h"
#include "model/schema.h"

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
