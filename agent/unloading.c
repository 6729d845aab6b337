#include "unloading.h"

#include <poll.h>

#include "clr/unloading.h"
#include "metadata.h"

enum {
    LONGEST_HOLD_MS = 2000
};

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
    const unsigned unloaded_at_first = agent->unloaded_count;

    for (int collections = 0, quiet = 0;; collections++) {
        struct search search = {agent};
        unsigned unloaded = agent->unloaded_count, loaded = agent->loaded_count;

        agent->holds_loading = true;
        bool has_searched = agent_run_apart(search_modules, &search);
        if (has_searched &&
            (!search.has_found || quiet == QUIET_COLLECTIONS || !agent_is_wanted(agent)))
            return RESULT_OK;
        agent->holds_loading = false;
        if (!has_searched || collections == MOST_COLLECTIONS)
            return has_searched ? AGENT_UNLOADING : AGENT_NO_RESOURCES;
        hresult result = runtime_force_gc(agent->runtime);
        if (has_failed(result))
            return result;
        poll(NULL, 0, FINALIZING_TIME / MILLISECOND);

        /* In a process that unloads assemblies, one that is new may be about to go too. */
        bool is_quiet = agent->unloaded_count == unloaded &&
                        (agent->loaded_count == loaded || unloaded == unloaded_at_first);
        quiet = is_quiet ? quiet + 1 : 0;
    }
}

void unloading_note_load(struct agent *agent, uintptr_t module)
{
    if (!runtime_is_collectible(agent->runtime, module))
        return;
    agent->loaded_count++;
    /* The thread may have a lock that the start of the walk needs. */
    for (int waited = 0; agent->holds_loading && waited < LONGEST_HOLD_MS; waited++)
        poll(NULL, 0, 1);
}
