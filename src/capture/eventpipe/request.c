#include "capture/eventpipe/request.h"

#include "capture/ipc/exchange.h"

enum {
    STREAMING_SESSION = 0,
    NETTRACE_FORMAT = 1
};

static void encode_provider(const struct eventpipe_provider *provider, unsigned version,
                            struct buffer *payload)
{
    buffer_u64(payload, provider->keywords);
    buffer_u32(payload, provider->level);
    ipc_put_string(payload, provider->name);
    ipc_put_string(payload, provider->arguments);
    if (version < COLLECT_EVENT_FILTER)
        return;
    buffer_u8(payload, provider->only_these_ids);
    buffer_u32(payload, (uint32_t)provider->event_id_count);
    buffer_append(payload, provider->event_ids, provider->event_id_count * sizeof(uint32_t));
}

void eventpipe_encode(const struct eventpipe_request *request, unsigned version,
                      struct buffer *payload)
{
    uint64_t megabytes = request->buffer_bytes / MB + (request->buffer_bytes % MB > 0);

    if (version >= COLLECT_EVENT_FILTER)
        buffer_u32(payload, STREAMING_SESSION);
    buffer_u32(payload, (uint32_t)MIN(MAX(megabytes, 1), UINT32_MAX));
    buffer_u32(payload, NETTRACE_FORMAT);
    if (version >= COLLECT_RUNDOWN_KEYWORDS)
        buffer_u64(payload, request->rundown_keywords);
    else if (version >= COLLECT_RUNDOWN_SWITCH)
        buffer_u8(payload, request->rundown_keywords != 0);
    if (version >= COLLECT_STACK_SWITCH)
        buffer_u8(payload, request->with_stacks);
    buffer_u32(payload, (uint32_t)request->provider_count);
    for (size_t i = 0; i < request->provider_count; i++)
        encode_provider(&request->providers[i], version, payload);
    if (version >= COLLECT_BLOCKING)
        buffer_u32(payload, request->blocking);
}
