/* The job that has the runtime walk its heap, and passes on what a heap graph needs of that. */

#include "agent.h"
#include "clr/providers.h"

/*
 * The collection is forced by a call, not by KEYWORD_GC_HEAP_COLLECT. With that keyword, every
 * session that starts or stops meanwhile, this one included, would collect once more.
 */
static const struct session_provider walk = {
    .name = u"" CLR_RUNTIME,
    .keywords = (KEYWORDS_HEAP_WALK & ~KEYWORD_GC_HEAP_COLLECT) | KEYWORD_GC_SURVIVAL,
    .level = LEVEL_VERBOSE,
};

static const struct session_provider next_to_nothing = {
    .name = u"" CLR_RUNTIME,
    .keywords = KEYWORD_SECURITY,
    .level = LEVEL_CRITICAL,
};

static const char runtime_provider[] = CLR_RUNTIME;
static const char rundown_provider[] = CLR_RUNDOWN;

static const bool runtime_events[] = {
    [1] = true,  /* GCStart */
    [2] = true,  /* GCEnd */
    [3] = true,  /* GCRestartEEEnd */
    [7] = true,  /* GCRestartEEBegin */
    [8] = true,  /* GCSuspendEEEnd */
    [9] = true,  /* GCSuspendEEBegin */
    [15] = true, /* BulkType */
    [16] = true, /* GCBulkRootEdge */
    [17] = true, /* GCBulkRootConditionalWeakTableElementEdge */
    [18] = true, /* GCBulkNode */
    [19] = true, /* GCBulkEdge */
    [23] = true, /* GCGenerationRange */
    [36] = true, /* GCBulkRootCCW */
    [37] = true, /* GCBulkRCW */
    [38] = true, /* GCBulkRootStaticVar */
};

enum {
    MODULE_DC_END = 154
};

/*
 * The runtime names a type only once, and forgets which it has named when it finds the Type keyword
 * off. Before .NET 10 it does not see a keyword go off as a session stops, only as the next starts.
 */
static hresult reset_keywords(struct runtime *runtime, bool rundown)
{
    uint64_t session;
    hresult result = runtime_start_session(runtime, &next_to_nothing, rundown, &session);

    return has_failed(result) ? result : runtime_stop_session(runtime, session);
}

static hresult run(struct agent *agent)
{
    uint64_t session;
    hresult result = reset_keywords(agent->runtime, false);

    if (!has_failed(result))
        result = runtime_start_session(agent->runtime, &walk, false, &session);
    if (has_failed(result))
        return result;
    if (!agent_should_stop(agent, 0))
        result = runtime_force_gc(agent->runtime);
    runtime_stop_session(agent->runtime, session);

    /* The rundown names the modules. */
    reset_keywords(agent->runtime, !agent_should_stop(agent, 0));
    return result;
}

static void deliver(struct agent *agent, const struct delivered_event *event)
{
    if (event->id < ARRAY_SIZE(runtime_events) && runtime_events[event->id] &&
        runtime_provider_is(agent->runtime, event->provider, u"" CLR_RUNTIME))
        outbox_forward(&agent->outbox, runtime_provider, event);
    else if (event->id == MODULE_DC_END &&
             runtime_provider_is(agent->runtime, event->provider, u"" CLR_RUNDOWN))
        outbox_forward(&agent->outbox, rundown_provider, event);
}

const struct job heap_walk_job = {.run = run, .deliver = deliver};
