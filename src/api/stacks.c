#include <clrlens/snapshot.h>

#include "analysis/hangs/phrases.h"
#include "analysis/hangs/verdicts.h"
#include "api/arguments.h"
#include "api/errors.h"
#include "api/findings.h"
#include "api/frames.h"
#include "api/relay.h"
#include "api/snapshot.h"
#include "jobs/stacks.h"

/* The result lies in the arena of its own list of threads. */
struct result {
    const struct process_state *state;
    struct list list;
    struct shown_frames frames;
};

static void result_deinit(struct result *result)
{
    shown_frames_deinit(&result->frames);
    list_deinit(&result->list);
}

static struct error *show_wait(struct result *result, const struct wait_target *target,
                               const char **shown)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    append_wait_target(&text, target);
    return arena_take_text(&result->list.arena, &text, shown);
}

static uint64_t tid_of(const struct process_state *state, uint32_t thread)
{
    return thread == NO_THREAD ? 0 : state->threads.items[thread].tid;
}

static struct error *show_threads(struct result *result)
{
    const struct process_state *state = result->state;

    vec_for_each (thread, &state->threads) {
        struct clrlens_thread *shown;
        TRY_ALLOC(shown = list_add(&result->list, sizeof(*shown)));
        *shown = (struct clrlens_thread){
            .tid = thread->tid,
            .managed_id = thread->managed_id,
            .state = thread_activity_name(thread->activity),
            .waits_for_tid = tid_of(state, thread->owner),
            .is_deadlocked = thread->cycle > 0,
            .has_crashed = state->signal && thread - state->threads.items == state->crashed_thread,
        };
        TRY(list_keep_text(&result->list, thread->name, &shown->name));
        TRY(show_stack(&result->frames, thread->stack, &shown->frames));
        TRY(show_wait(result, &thread->target, &shown->waits_for));
    }
    return NULL;
}

static struct error *show_awaits(struct result *result, struct clrlens_stacks *stacks)
{
    struct arena *arena = &result->list.arena;
    const struct clrlens_await **next;

    TRY_ALLOC(stacks->awaits = next = list_pointers(arena, result->state->chains.count));
    vec_for_each (chain, &result->state->chains) {
        struct clrlens_await *shown;
        TRY_ALLOC(*next++ = shown = arena_new(arena, struct clrlens_await));
        shown->count = chain->count;
        TRY(show_stack(&result->frames, chain->stack, &shown->frames));
        TRY(show_wait(result, &chain->target, &shown->waits_for));
    }
    return NULL;
}

static struct error *show_requests(struct result *result, struct clrlens_stacks *stacks)
{
    struct arena *arena = &result->list.arena;
    const struct clrlens_request **next;

    TRY_ALLOC(stacks->requests = next = list_pointers(arena, result->state->requests.count));
    vec_for_each (request, &result->state->requests) {
        struct clrlens_request *shown;
        TRY_ALLOC(*next++ = shown = arena_new(arena, struct clrlens_request));
        shown->age_ns = request->age;
        shown->tid = tid_of(result->state, request->thread);
        TRY(list_keep_text(&result->list, request->endpoint, &shown->endpoint));
        TRY(list_keep_text(&result->list, request->path, &shown->path));
        TRY(show_stack(&result->frames, request->stack, &shown->frames));
        TRY(show_wait(result, &request->target, &shown->waits_for));
    }
    return NULL;
}

static struct error *show_findings(struct result *result, const char *input,
                                   struct clrlens_stacks *stacks)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    struct arena *arena = &result->list.arena;
    const struct clrlens_finding **next;

    TRY(judge_process_state(result->state, &findings));
    TRY_ALLOC(stacks->findings = next = list_pointers(arena, findings.all.count));
    vec_for_each (finding, &findings.all) {
        struct clrlens_finding *shown;
        TRY_ALLOC(*next++ = shown = arena_new(arena, struct clrlens_finding));
        TRY(show_finding(&result->list, finding, input, shown));
    }
    return NULL;
}

static struct error *show(const struct process_state *state, const char *input,
                          struct clrlens_stacks **shown)
{
    CLEANUP(result_deinit)
    struct result result = {state, .frames = {&state->frames, &result.list.arena}};
    struct clrlens_stacks *stacks;

    TRY_ALLOC(stacks = arena_new(&result.list.arena, struct clrlens_stacks));
    stacks->queued_work = state->queued_work;
    if (state->why_incomplete)
        TRY(list_keep_text(&result.list, state->why_incomplete, &stacks->why_incomplete));
    TRY(show_threads(&result));
    TRY(show_awaits(&result, stacks));
    TRY(show_requests(&result, stacks));
    TRY(show_findings(&result, input, stacks));
    TRY_ALLOC(stacks->threads = list_finish(&result.list));
    *shown = stacks;
    return NULL;
}

static struct error *take_settings(struct heap_capture_settings **settings,
                                   struct clrlens_stacks_options *options,
                                   const struct clrlens_stacks_options *given)
{
    TRY(take_options(options, sizeof(*options), given));
    TRY(check_flags(options->flags, CLRLENS_SNAPSHOT_FORCE | CLRLENS_SNAPSHOT_ASYNC));
    TRY_ALLOC(*settings = calloc(1, sizeof(**settings)));
    (*settings)->walk.is_forced = options->flags & CLRLENS_SNAPSHOT_FORCE;
    take_symbols(&(*settings)->symbols, options->symbols, options->mine, options->dac);
    return NULL;
}

static enum state_extent extent_of(const struct clrlens_stacks_options *options)
{
    return options->flags & CLRLENS_SNAPSHOT_ASYNC ? WITH_ASYNC : THREADS_ONLY;
}

/* Never by a stop: a thread that stops too late to be let go would wait until the host's ends. */
static struct error *collect(pid_t pid, const struct clrlens_stacks_options *given,
                             struct relay relay, struct clrlens_stacks **stacks)
{
    struct caller caller = {&relay.observer};
    CLEANUP(free_pointer) struct heap_capture_settings *settings = NULL;
    CLEANUP(live_cleanup) struct live *live = NULL;
    CLEANUP(process_state_deinit) struct process_state state = {0};
    struct clrlens_stacks_options options;

    TRY(take_settings(&settings, &options, given));
    TRY(take_other_process(&settings->live.target, pid, options.timeout_ms));
    TRY(observer_check(&relay.observer));
    TRY(snapshot_connect(&live, settings, &caller));
    TRY(stacks_take(settings, live, STACKS_BY_SNAPSHOT, extent_of(&options), &state));
    TRY(observer_check(&relay.observer));
    return show(&state, "TARGET", stacks);
}

struct clrlens_error *clrlens_stacks_collect(pid_t pid,
                                             const struct clrlens_stacks_options *options,
                                             struct clrlens_observer *observer,
                                             struct clrlens_stacks **stacks)
{
    IN_C_LOCALE;
    *stacks = NULL;
    return publish(collect(pid, options, relay_to(observer, outer_locale), stacks));
}

static struct error *load(const char *path, const struct clrlens_stacks_options *given,
                          struct relay relay, struct clrlens_stacks **stacks)
{
    CLEANUP(free_pointer) struct heap_capture_settings *settings = NULL;
    CLEANUP(process_state_deinit) struct process_state state = {0};
    struct clrlens_stacks_options options;

    TRY(take_settings(&settings, &options, given));
    TRY(take_path(&path));
    TRY(observer_check(&relay.observer));
    TRY(stacks_load(path, &settings->symbols, extent_of(&options), &relay.observer, &state));
    TRY(observer_check(&relay.observer));
    return show(&state, path, stacks);
}

struct clrlens_error *clrlens_stacks_load(const char *path,
                                          const struct clrlens_stacks_options *options,
                                          struct clrlens_observer *observer,
                                          struct clrlens_stacks **stacks)
{
    IN_C_LOCALE;
    *stacks = NULL;
    return publish(load(path, options, relay_to(observer, outer_locale), stacks));
}

void clrlens_stacks_free(struct clrlens_stacks *stacks)
{
    if (stacks)
        clrlens_list_free((void *)stacks->threads);
}
