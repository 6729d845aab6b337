#include "analysis/heap/type_roles.h"

#include "base/match.h"

/* The first match counts. Some dumps name a nested type without its outer one. */
static const struct {
    const char *pattern;
    enum type_role role;
} roles[] = {
    {"*[]", ROLE_ARRAY},
    {"System.Collections.*>.*Node", ROLE_COLLECTION_PART},
    {"System.Collections.*>.Tables", ROLE_COLLECTION_PART},
    {"System.Collections.Generic.LinkedListNode<*", ROLE_COLLECTION_PART},
    {"System.Collections.Concurrent.ConcurrentQueueSegment<*", ROLE_COLLECTION_PART},
    {"Node<*", ROLE_COLLECTION_PART},
    {"Tables<*", ROLE_COLLECTION_PART},
    {"Microsoft.Extensions.Caching.Memory.CacheEntry", ROLE_COLLECTION_PART},
    {"System.Collections.*", ROLE_COLLECTION},
    {"System.Threading.TimerQueueTimer", ROLE_TIMER},
    {"*CallbackNode", ROLE_CANCELLATION},
    {"*AsyncStateMachineBox*", ROLE_ASYNC_METHOD},
    {"System.Threading.*", ROLE_MACHINERY},
    {"System.Runtime.CompilerServices.*", ROLE_MACHINERY},
    {"System.Timers.Timer", ROLE_MACHINERY},
    {"System.Action*", ROLE_DELEGATE},
    {"System.Func<*", ROLE_DELEGATE},
    {"System.Predicate<*", ROLE_DELEGATE},
    {"System.EventHandler<*", ROLE_EVENT_HANDLER},
    {"*EventHandler", ROLE_EVENT_HANDLER},
    {"*<>c__DisplayClass*", ROLE_CLOSURE},
};

enum type_role type_role_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        if (glob_match(roles[i].pattern, name))
            return roles[i].role;
    }
    return ROLE_DATA;
}
