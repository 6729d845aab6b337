#include "model/process_state.h"

void process_state_deinit(struct process_state *state)
{
    vec_deinit(&state->threads);
    vec_deinit(&state->chains);
    vec_deinit(&state->requests);
    vec_deinit(&state->exceptions);
    frame_table_deinit(&state->frames);
    interner_deinit(&state->stacks);
    interner_deinit(&state->texts);
}

const char *thread_activity_name(enum thread_activity activity)
{
    static const char *const names[] = {
        [THREAD_RUNNING] = "running",   [THREAD_NATIVE] = "native",   [THREAD_IDLE] = "idle",
        [THREAD_SLEEPING] = "sleeping", [THREAD_WAITING] = "waiting", [THREAD_BLOCKED] = "blocked",
    };

    return names[activity];
}

/* A thread waits for one other at most, so a walk that meets its own trail has found a cycle. */
struct error *process_state_find_cycles(struct process_state *state)
{
    CLEANUP(vec_deinit) VEC(uint32_t) walks = {0}; /* by thread: the first to pass it, from 1 */
    struct thread_state *threads = state->threads.items;

    TRY(vec_extend_to(&walks, state->threads.count));
    for (uint32_t start = 0; start < state->threads.count; start++) {
        uint32_t at = start;
        for (; at != NO_THREAD && !walks.items[at]; at = threads[at].owner)
            walks.items[at] = start + 1;
        if (at == NO_THREAD || walks.items[at] != start + 1)
            continue;
        for (state->cycles++; !threads[at].cycle; at = threads[at].owner)
            threads[at].cycle = state->cycles;
    }
    return NULL;
}
