#include "analysis/heap/type_roles.h"

#include <string.h>

#include "base/match.h"

/* The first match counts. Some dumps name a nested type without its outer one: see namesakes.h. */
static const struct {
    const char *pattern;
    enum heap_role role;
} roles[] = {
    {"System.Threading.TimerQueue", ROLE_TIMER_QUEUE},
    {"System.Threading.TimerQueue[]", ROLE_TIMER_QUEUE},
    {"System.Threading.TimerQueueTimer", ROLE_TIMER},
    {"System.Threading.CancellationTokenSource.CallbackPartition*", ROLE_REGISTRATION_LIST},
    {"System.Collections.*.*.Entry[]", ROLE_NODE},
    {"System.Collections.*.*.Slot[]", ROLE_NODE},
    {"System.Collections.Hashtable.Bucket[]", ROLE_NODE},
    {"Entry[]", ROLE_NODE},
    {"Slot[]", ROLE_NODE},
    {"Bucket[]", ROLE_NODE},
    {"*]", ROLE_ARRAY},
    {"System.Collections.*Node", ROLE_NODE},
    {"System.Collections.*.Tables", ROLE_STORAGE},
    {"System.Collections.*Segment", ROLE_STORAGE},
    {"System.Collections.*.WorkStealingQueue", ROLE_STORAGE},
    {"System.Threading.ThreadPoolWorkQueue", ROLE_WORK_QUEUE},
    {"System.Threading.ThreadPoolWorkQueue.WorkStealingQueue", ROLE_WORK_QUEUE},
    {"System.Collections.*Queue", ROLE_QUEUE},
    {"System.Collections.Generic.Deque", ROLE_QUEUE},
    {"System.Collections.Concurrent.BlockingCollection", ROLE_QUEUE},
    {"System.Collections.*", ROLE_COLLECTION},
    {"Node", ROLE_NODE},
    {"Tables", ROLE_STORAGE},
    {"System.Threading.Channels.*Channel", ROLE_CHANNEL},
    {"System.Runtime.Caching.MemoryCache", ROLE_CACHE},
    {"System.Runtime.Caching.MemoryCacheStore", ROLE_STORAGE},
    {"System.Runtime.Caching.MemoryCacheEntry", ROLE_NODE},
    {"Microsoft.Extensions.Caching.Memory.MemoryCache", ROLE_CACHE},
    {"Microsoft.Extensions.Caching.Memory.MemoryCache.CoherentState", ROLE_STORAGE},
    {"Microsoft.Extensions.Caching.Memory.CacheEntry", ROLE_NODE},
    {"CoherentState", ROLE_STORAGE},
    {"Microsoft.Extensions.DependencyInjection.ServiceLookup.*CallSite", ROLE_CALL_SITE},
    {"Microsoft.Extensions.DependencyInjection.ServiceLookup.*", ROLE_MACHINERY},
    {"System.Threading.CancellationTokenSource.Registrations", ROLE_REGISTRATION_LIST},
    {"System.Threading.CancellationTokenSource.CallbackNode", ROLE_REGISTRATION},
    {"Registrations", ROLE_REGISTRATION_LIST},
    {"CallbackNode", ROLE_REGISTRATION},
    {"System.Threading.*CancellationTokenSource", ROLE_TOKEN_SOURCE},
    {"Linked?CancellationTokenSource", ROLE_TOKEN_SOURCE},
    {"System.Threading.ExecutionContext", ROLE_CONTEXT},
    {"*AsyncLocalValueMap", ROLE_CONTEXT},
    {"*AsyncStateMachineBox", ROLE_ASYNC_METHOD},
    {"System.Threading.TimerCallback", ROLE_DELEGATE},
    {"System.Threading.*", ROLE_MACHINERY},
    {"System.Runtime.CompilerServices.*", ROLE_MACHINERY},
    {"System.Timers.Timer", ROLE_MACHINERY},
    {"System.Action", ROLE_DELEGATE},
    {"System.Func", ROLE_DELEGATE},
    {"System.Predicate", ROLE_DELEGATE},
    {"System.*EventHandler", ROLE_EVENT_HANDLER},
    {"*<>c__DisplayClass*", ROLE_CLOSURE},
};

enum heap_role type_role_of(const char *definition)
{
    const char *inner = starts_with(definition, "Type(System.") ? strstr(definition, ").") : NULL;

    definition = inner ? inner + strlen(").") : definition;
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        if (glob_match(roles[i].pattern, definition))
            return roles[i].role;
    }
    return ROLE_DATA;
}

/* Its elements lie further down, so what it refers to directly is more of itself. */
static bool is_wrapper(enum heap_role role)
{
    return role >= ROLE_COLLECTION && role <= ROLE_STORAGE;
}

bool role_is_part(enum heap_role head, enum heap_role holder, enum heap_role role)
{
    switch (role) {
    case ROLE_STORAGE:
    case ROLE_NODE:
        return role_is_container(head) || holder == ROLE_STORAGE || holder == ROLE_NODE;
    case ROLE_ARRAY:
        return is_wrapper(holder) || role_is_delegate(holder);
    case ROLE_COLLECTION:
    case ROLE_QUEUE:
        return is_wrapper(holder);
    case ROLE_DELEGATE:
    case ROLE_EVENT_HANDLER:
        return role_is_delegate(head) && holder == ROLE_ARRAY;
    case ROLE_TIMER_QUEUE:
    case ROLE_TIMER:
        return holder == ROLE_TIMER_QUEUE || holder == ROLE_TIMER;
    case ROLE_REGISTRATION_LIST:
        return holder >= ROLE_TOKEN_SOURCE && holder <= ROLE_REGISTRATION;
    case ROLE_REGISTRATION:
    case ROLE_TOKEN_SOURCE: /* a linked one */
        return holder == ROLE_REGISTRATION_LIST || holder == ROLE_REGISTRATION;
    case ROLE_CONTEXT:
        return holder == ROLE_CONTEXT;
    default:
        return false;
    }
}
