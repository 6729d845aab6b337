#include "unloading.h"

#include <poll.h>

#include "clr/unloading.h"
#include "metadata.h"

struct search {
    struct agent *agent;
    bool has_found;
};

static void search_module(uintptr_t module, void *argument)
{
    struct search *search = argument;
    struct runtime *runtime = search->agent->runtime;
    struct field_facts facts;

    if (search->has_found || !runtime_is_collectible(runtime, module))
        return;
    CLEANUP(metadata_close) struct metadata *metadata = metadata_open(runtime, module);
    for (uint32_t row = 1; metadata && metadata_field(metadata, FIELD_TOKEN(row), &facts); row++)
        search->has_found |= facts.is_static && (facts.is_reference || facts.is_struct);
}

static void *search_modules(void *argument)
{
    struct search *search = argument;

    search->agent->holds_modules = true;
    runtime_visit_modules(search->agent->runtime, search_module, search);
    search->agent->holds_modules = false;
    return NULL;
}

hresult unloading_await_end(struct agent *agent)
{
    for (int collections = 0, quiet = 0; quiet < QUIET_COLLECTIONS; collections++) {
        struct search search = {agent};
        unsigned before = agent->unloaded_count;

        if (!agent_run_apart(search_modules, &search))
            return AGENT_NO_RESOURCES;
        if (!search.has_found || !agent_is_wanted(agent))
            break;
        if (collections == MOST_COLLECTIONS)
            return AGENT_UNLOADING;
        hresult result = runtime_force_gc(agent->runtime);
        if (has_failed(result))
            return result;
        poll(NULL, 0, FINALIZING_TIME / MILLISECOND);
        quiet = agent->unloaded_count == before ? quiet + 1 : 0;
    }
    return RESULT_OK;
}
