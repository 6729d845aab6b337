#include "jobs/stacks.h"

static void warn_if_partial(const struct process_state *state, struct observer *observer)
{
    if (state->why_incomplete)
        notify(observer, NOTICE_WARNING, "something may be missing: %s.", state->why_incomplete);
}

struct error *stacks_take(const struct heap_capture_settings *settings, struct live *live,
                          enum stacks_route route, enum state_extent extent,
                          struct process_state *state)
{
    TRY(heap_await_moment(settings, live));
    TRY(heap_conclude(live, stacks_capture(settings, live_target(live), route, extent, state)));
    warn_if_partial(state, live_context(live)->observer);
    return NULL;
}

struct error *stacks_load(const char *path, const struct symbol_settings *symbols,
                          enum state_extent extent, struct observer *observer,
                          struct process_state *state)
{
    CLEANUP(data_file_deinit) struct data_file file = {0};
    CLEANUP(snapshot_input_deinit) struct snapshot_input input = {0};

    TRY(data_file_open(&file, path, READ_ONCE));
    TRY(snapshot_input_open_core(&input, &file, symbols, observer));
    TRY(stacks_read(&input, extent, state));
    warn_if_partial(state, observer);
    return NULL;
}
