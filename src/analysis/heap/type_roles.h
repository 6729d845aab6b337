/* The part that a type plays in holding others, as its name tells. */
#pragma once

enum type_role {
    ROLE_DATA, /* none: it is there for its own sake */
    ROLE_ARRAY,
    ROLE_COLLECTION,
    ROLE_COLLECTION_PART,
    ROLE_DELEGATE,
    ROLE_EVENT_HANDLER,
    ROLE_CLOSURE,
    ROLE_TIMER,
    ROLE_CANCELLATION,
    ROLE_ASYNC_METHOD,
    ROLE_MACHINERY, /* of threads, tasks and the like */
};

enum type_role type_role_of(const char *name);
