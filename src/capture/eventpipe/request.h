/* What an EventPipe session is to record, and how each version of CollectTracing says it. */
#pragma once

#include "base/buffer.h"

/* The first version of the command that has each feature. */
enum {
    COLLECT_OLDEST = 1,
    COLLECT_RUNDOWN_SWITCH = 2,   /* .NET Core 3.1 */
    COLLECT_STACK_SWITCH = 3,     /* .NET 9 */
    COLLECT_RUNDOWN_KEYWORDS = 4, /* .NET 9 */
    COLLECT_EVENT_FILTER = 5,     /* .NET 10 */
    COLLECT_BLOCKING = 6,         /* .NET 11 */
    COLLECT_NEWEST = COLLECT_BLOCKING,
};

struct eventpipe_provider {
    const char *name;
    uint64_t keywords;
    uint32_t level;
    const char *arguments;     /* "key=value;key=value", or NULL */
    const uint32_t *event_ids; /* left out; or, with `only_these_ids`, all that is wanted */
    size_t event_id_count;
    bool only_these_ids;
};

/* What the runtime is too old for is left out: its session then has more events or stacks. */
struct eventpipe_request {
    const struct eventpipe_provider *providers;
    size_t provider_count;
    uint64_t buffer_bytes;     /* in the target, which takes them only as needed */
    uint64_t rundown_keywords; /* 0 for no rundown */
    bool with_stacks;
    bool blocking;           /* a full buffer makes the target wait, instead of dropping events */
    unsigned oldest_version; /* fail rather than fall back below this one */
};

/* Appends the payload of that version of CollectTracing. */
void eventpipe_encode(const struct eventpipe_request *request, unsigned version,
                      struct buffer *payload);
