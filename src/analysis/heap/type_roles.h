/* The part that a type of the runtime's plays in holding others, as its name tells. */
#pragma once

#include <stdbool.h>

enum heap_role {
    ROLE_DATA, /* none: it is there for its own sake */
    ROLE_ARRAY,
    ROLE_COLLECTION,
    ROLE_QUEUE,
    ROLE_WORK_QUEUE, /* of the thread pool */
    ROLE_CHANNEL,
    ROLE_CACHE,
    ROLE_STORAGE, /* a part of one of those five, whose arrays are parts too */
    ROLE_NODE,    /* a part that refers to the elements */
    ROLE_DELEGATE,
    ROLE_EVENT_HANDLER,
    ROLE_CLOSURE,
    ROLE_TIMER_QUEUE,
    ROLE_TIMER,
    ROLE_TOKEN_SOURCE,
    ROLE_REGISTRATION_LIST,
    ROLE_REGISTRATION,
    ROLE_ASYNC_METHOD,
    ROLE_CONTEXT,   /* the async-local values that a callback has captured */
    ROLE_CALL_SITE, /* where the framework's container of services keeps a singleton */
    ROLE_MACHINERY, /* of threads, tasks and the like */
};

/* The name has no type arguments: see type_append_definition_name(). */
enum heap_role type_role_of(const char *definition);

/* Whether a programmer adds objects to it. */
static inline bool role_is_container(enum heap_role role)
{
    return role >= ROLE_ARRAY && role <= ROLE_CACHE;
}

static inline bool role_is_delegate(enum heap_role role)
{
    return role == ROLE_DELEGATE || role == ROLE_EVENT_HANDLER;
}

/*
 * Whether an object of this role is a part of the structure that its holder is in, as a list's
 * array is of the list. `head` is the role of that structure's first object.
 */
bool role_is_part(enum heap_role head, enum heap_role holder, enum heap_role role);
