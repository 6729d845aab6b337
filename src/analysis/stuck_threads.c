#include "analysis/stuck_threads.h"

#include "analysis/blame.h"

#define LONG_WAIT SECOND

/* A thread's latest sample, and for how long its samples have been the same. */
struct stall {
    struct sample latest;
    int64_t since;
};

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct stuck_threads *stuck = context;
    struct stall *stall;

    TRY(vec_entry(&stuck->stalls, &stuck->threads, map_pair(sample->process, (uint32_t)sample->tid),
                  &stall));
    if (sample->site != stall->latest.site || stall->latest.traits != SAMPLE_WAITING)
        stall->since = sample->time;
    stall->latest = *sample;
    stuck->latest_sample = MAX(stuck->latest_sample, sample->time);
    return NULL;
}

struct error *stuck_threads_init(struct stuck_threads *stuck, struct trace *trace)
{
    *stuck = (struct stuck_threads){0};
    pin_set(&stuck->pin);
    return sampler_create(&wall_metric, trace, on_sample, stuck, &stuck->sampler);
}

void stuck_threads_deinit(struct stuck_threads *stuck)
{
    pin_check(&stuck->pin);
    vec_deinit(&stuck->all);
    sampler_destroy(stuck->sampler);
    vec_deinit(&stuck->stalls);
    map_deinit(&stuck->threads);
}

static struct error *add_open_wait(struct stuck_threads *stuck, const struct lock_sampler *locks,
                                   const struct lock_wait *wait)
{
    const struct sample *start = &wait->sample;
    struct period period = {start->time, trace_end(stuck->sampler->trace)};

    if (!wait->is_open || !wait->is_picked || period_length(period) < LONG_WAIT)
        return NULL;
    uint64_t owner = lock_wait_owner(locks, wait);
    return vec_push(&stuck->all,
                    (struct stuck_thread){start->process, start->site, start->tid, owner, period});
}

static bool serves_request(const struct frame_table *frames, struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        if (frame_is_pipeline(frame_get(frames, stack.frames[i])))
            return true;
    }
    return false;
}

static struct error *add_stall(struct stuck_threads *stuck, const struct stall *stall)
{
    const struct frame_table *frames = stuck->sampler->trace->frames;
    const struct sample *sample = &stall->latest;
    struct period period = {stall->since, sample->time};
    struct frame_stack stack;

    if (period_length(period) < LONG_WAIT ||
        elapsed(sample->time, stuck->latest_sample) > LONG_WAIT / 2)
        return NULL;
    TRY(symbolizer_frames(stuck->sampler->trace->symbolizer, sample->site, &stack));
    struct stuck_thread thread = {sample->process, sample->site, sample->tid, .period = period};
    if (stack_wait_kind(frames, stack) == WAIT_FOR_LOCK)
        thread.kind = STUCK_AT_LOCK;
    else if (stack.depth > 0 && stack_blame(frames, stack) == 0)
        thread.kind = STUCK_IN_USER_FRAME;
    else if (period_length(period) >= 2 * LONG_WAIT && serves_request(frames, stack))
        thread.kind = STUCK_IN_REQUEST;
    else
        return NULL;
    return vec_push(&stuck->all, thread);
}

static int longest_first(const void *left, const void *right)
{
    const struct stuck_thread *a = left, *b = right;

    return COMPARE(a->period.start, b->period.start) ?: COMPARE(a->tid, b->tid);
}

static struct stuck_thread *owner_of(const struct stuck_threads *stuck, const struct map *numbers,
                                     const struct stuck_thread *thread)
{
    uint64_t number = map_get(numbers, map_pair(thread->process, (uint32_t)thread->owner), 0);

    return thread->owner > 0 && number > 0 ? &stuck->all.items[number - 1] : NULL;
}

/* A walk from waiter to owner that meets its own steps has found a cycle. */
static struct error *find_cycles(struct stuck_threads *stuck)
{
    CLEANUP(map_deinit) struct map numbers = {0};
    CLEANUP(vec_deinit) VEC(const struct stuck_thread *) walks = {0}; /* that reached each */

    TRY(vec_extend_to(&walks, stuck->all.count));
    vec_for_each (thread, &stuck->all)
        TRY(map_put(&numbers, map_pair(thread->process, (uint32_t)thread->tid),
                    (uint64_t)(thread - stuck->all.items) + 1));
    vec_for_each (first, &stuck->all) {
        struct stuck_thread *thread = first;
        for (; thread && !walks.items[thread - stuck->all.items];
             thread = owner_of(stuck, &numbers, thread))
            walks.items[thread - stuck->all.items] = first;
        if (!thread || walks.items[thread - stuck->all.items] != first)
            continue;
        stuck->cycles++;
        for (; thread && thread->cycle == 0; thread = owner_of(stuck, &numbers, thread))
            thread->cycle = stuck->cycles;
    }
    return NULL;
}

struct error *stuck_threads_find(struct stuck_threads *stuck, const struct lock_sampler *locks)
{
    vec_for_each (wait, &locks->waits)
        TRY(add_open_wait(stuck, locks, wait));
    /* Events know better: a thread that waits again and again at one line is not stuck. */
    vec_for_each (stall, &stuck->stalls) {
        const struct sample *sample = &stall->latest;
        uint64_t number =
            map_get(&locks->threads, map_pair(sample->process, (uint32_t)sample->tid), 0);
        const struct lock_wait *wait = number ? &locks->waits.items[number - 1] : NULL;
        if (!wait || (!wait->is_open && wait->sample.time < stall->since))
            TRY(add_stall(stuck, stall));
    }
    vec_sort(&stuck->all, longest_first);
    return find_cycles(stuck);
}

bool stuck_threads_owner_site(const struct stuck_threads *stuck, const struct stuck_thread *thread,
                              uint32_t *site)
{
    uint64_t number =
        map_get(&stuck->threads, map_pair(thread->process, (uint32_t)thread->owner), 0);

    *site = number ? stuck->stalls.items[number - 1].latest.site : 0;
    return thread->owner > 0 && number > 0;
}
