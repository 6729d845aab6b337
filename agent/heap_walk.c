/* The job that has the runtime walk its heap, and passes on what a heap graph needs of that. */

#include "agent.h"
#include "base/cursor.h"
#include "clr/providers.h"
#include "unloading.h"

/*
 * The collection is forced by a call, not by KEYWORD_GC_HEAP_COLLECT. With that keyword, every
 * session that starts or stops meanwhile, this one included, would collect once more.
 */
static const struct session_provider walk = {
    .name = u"" CLR_RUNTIME,
    .keywords = (KEYWORDS_HEAP_WALK & ~KEYWORD_GC_HEAP_COLLECT) | KEYWORD_GC_SURVIVAL,
    .level = LEVEL_VERBOSE,
};

static const char runtime_provider[] = CLR_RUNTIME;

enum {
    BULK_TYPE = 15
};

static const bool is_wanted[] = {
    [1] = true,                      /* GCStart */
    [2] = true,                      /* GCEnd */
    [3] = true,                      /* GCRestartEEEnd */
    [9] = true,                      /* GCSuspendEEBegin */
    [BULK_TYPE] = true, [16] = true, /* GCBulkRootEdge */
    [17] = true,                     /* GCBulkRootConditionalWeakTableElementEdge */
    [18] = true,                     /* GCBulkNode */
    [19] = true,                     /* GCBulkEdge */
    [23] = true,                     /* GCGenerationRange */
    [38] = true,                     /* GCBulkRootStaticVar */
};

/* The runtime names a type only once, until it finds the Type keyword off. */
hresult heap_walk_now(struct agent *agent)
{
    uint64_t session;
    hresult result = runtime_reset_keywords(agent->runtime);

    if (!has_failed(result))
        result = runtime_start_session(agent->runtime, &walk, &session);
    bool has_started = !has_failed(result);
    if (has_started && agent_is_wanted(agent))
        result = runtime_force_gc(agent->runtime);
    agent->holds_loading = false;
    if (!has_started)
        return result;
    runtime_stop_session(agent->runtime, session);
    runtime_reset_keywords(agent->runtime);
    return result;
}

static hresult run(struct agent *agent)
{
    hresult result = unloading_await_end(agent);

    return has_failed(result) ? result : heap_walk_now(agent);
}

/* The types have objects, and the runtime is suspended, so their modules cannot go away. */
static void name_modules(struct agent *agent, const struct delivered_event *bulk_type)
{
    struct cursor types = cursor_over(bulk_type->payload, bulk_type->size);
    uint32_t count = cursor_u32(&types);

    cursor_u16(&types); /* ClrInstanceID */
    for (; count > 0 && !types.overrun; count--) {
        cursor_u64(&types); /* TypeID */
        modules_name(&agent->modules, agent->runtime, &agent->outbox, cursor_u64(&types));
        cursor_take(&types, 4 + 4 + 1); /* TypeNameID, Flags and CorElementType */
        while (cursor_u16(&types))      /* Name */
            continue;
        cursor_take(&types, cursor_u32(&types) * sizeof(uint64_t)); /* TypeParameters */
    }
}

static void deliver(struct agent *agent, const struct delivered_event *event)
{
    if (event->id >= ARRAY_SIZE(is_wanted) || !is_wanted[event->id] ||
        !runtime_provider_is(agent->runtime, event->provider, u"" CLR_RUNTIME))
        return;
    outbox_forward(&agent->outbox, runtime_provider, event);
    if (event->id == BULK_TYPE && event->version == 0)
        name_modules(agent, event);
}

const struct job heap_walk_job = {.run = run, .deliver = deliver};
