#include "analysis/hangs/verdicts.h"

#include <signal.h>

#include "analysis/blame.h"
#include "analysis/hangs/phrases.h"
#include "base/units.h"

#define LONG_REQUEST (5 * SECOND)

enum {
    MOST_EVIDENCE = 24, /* lines */
    MOST_OF_A_KIND = 5, /* findings */
    CROWD = 8,          /* threads or work items that are too many to be chance */
    MANY_ALIKE = 40,    /* threads of the program's own that wait at one line */
    LONG_FINALIZER_QUEUE = 100,
    OVERFLOWING_FRAMES = 2000,
};

/* The finding that is being put together. */
struct judge {
    const struct process_state *state;
    struct findings *findings;
    struct buffer text;
    struct buffer line;
    VEC(struct value) evidence;
    struct arena lines;
};

static void judge_deinit(struct judge *judge)
{
    buffer_deinit(&judge->text);
    buffer_deinit(&judge->line);
    vec_deinit(&judge->evidence);
    arena_deinit(&judge->lines);
}

static struct error *add_evidence(struct judge *judge)
{
    const char *line;

    TRY(arena_take_text(&judge->lines, &judge->line, &line));
    return judge->evidence.count < MOST_EVIDENCE ? vec_push(&judge->evidence, value_text(line))
                                                 : NULL;
}

static size_t count_findings(const struct findings *findings, const struct finding *like)
{
    size_t count = 0;

    vec_for_each (finding, &findings->all)
        count += finding->kind == like->kind && finding->severity == like->severity;
    return count;
}

static struct error *conclude(struct judge *judge, struct finding finding, struct frame_stack stack)
{
    const struct frame *culprit = blamed_frame(judge->state, stack);

    finding.culprit = culprit ? culprit->source_name : NULL;
    finding.evidence = value_list(judge->evidence.items, judge->evidence.count);
    TRY(buffer_check(&judge->text));
    if (count_findings(judge->findings, &finding) < MOST_OF_A_KIND)
        TRY(findings_add(judge->findings, &finding, "%s", buffer_string(&judge->text)));
    buffer_clear(&judge->text);
    judge->evidence.count = 0;
    return NULL;
}

static struct error *cite_thread(struct judge *judge, const struct thread_state *thread)
{
    append_thread(&judge->line, thread);
    buffer_puts(&judge->line, " in ");
    append_place(&judge->line, judge->state, thread->stack);
    if (thread->target.kind) {
        buffer_puts(&judge->line, " waits for ");
        append_wait(&judge->line, judge->state, thread);
    } else if (thread->activity == THREAD_SLEEPING) {
        buffer_puts(&judge->line, " sleeps");
    }
    return add_evidence(judge);
}

static struct error *cite_exception(struct judge *judge, const struct thrown_exception *thrown,
                                    size_t most_frames)
{
    if (thrown > judge->state->exceptions.items) {
        buffer_printf(&judge->line, "caused by %s: %s", thrown->type, thrown->message ?: "");
        TRY(add_evidence(judge));
    }
    for (size_t i = 0; i < MIN(thrown->stack.depth, most_frames); i++) {
        buffer_puts(&judge->line, "at ");
        append_frame(&judge->line, frame_get(&judge->state->frames, thrown->stack.frames[i]));
        TRY(add_evidence(judge));
    }
    return NULL;
}

static struct error *judge_exception(struct judge *judge)
{
    const struct process_state *state = judge->state;
    const struct thrown_exception *thrown = state->exceptions.items;
    struct frame_stack stack =
        thrown->stack.depth > 0 ? thrown->stack : state->threads.items[state->crashed_thread].stack;
    struct finding finding = {FINDING_CRASH, SEVERITY_CRITICAL};

    if (strcmp(thrown->type, "System.OutOfMemoryException") == 0)
        finding =
            (struct finding){FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL, .next = {"heap suspects"}};
    buffer_printf(&judge->text, "The process died of a %s, thrown in ", thrown->type);
    append_place(&judge->text, state, stack);
    buffer_printf(&judge->text, "%s%s", thrown->message ? ": " : ".", thrown->message ?: "");
    vec_for_each (each, &state->exceptions)
        TRY(cite_exception(judge, each, MOST_EVIDENCE / state->exceptions.count - 1));
    return conclude(judge, finding, stack);
}

static struct error *judge_crash(struct judge *judge)
{
    const struct process_state *state = judge->state;
    struct frame_stack stack = {0};

    if (!state->signal)
        return NULL;
    if (state->exceptions.count > 0)
        return judge_exception(judge);
    buffer_printf(&judge->text, "The process died of signal %d (%s), with no exception, in ",
                  state->signal, strsignal(state->signal));
    if (state->crashed_thread != NO_THREAD) {
        stack = state->threads.items[state->crashed_thread].stack;
        append_thread(&judge->text, &state->threads.items[state->crashed_thread]);
        buffer_puts(&judge->text, ", in ");
    }
    append_place(&judge->text, state, stack);
    buffer_putc(&judge->text, '.');
    if (stack.depth >= OVERFLOWING_FRAMES)
        buffer_printf(&judge->text, " Its stack has %s frames, and has likely overflowed.",
                      human_count(stack.depth).text);
    return conclude(judge, (struct finding){FINDING_CRASH, SEVERITY_CRITICAL}, stack);
}

/* The thread at the end of the owners, which waits for no other or is in a cycle. */
static const struct thread_state *last_owner(const struct process_state *state,
                                             const struct thread_state *thread)
{
    while (!thread->cycle && thread->owner != NO_THREAD)
        thread = &state->threads.items[thread->owner];
    return thread;
}

static struct error *judge_cycle(struct judge *judge, const struct thread_state *first)
{
    const struct process_state *state = judge->state;
    const struct thread_state *thread = first;
    size_t members = 0, behind = 0;

    do {
        TRY(cite_thread(judge, thread));
        thread = &state->threads.items[thread->owner];
        members++;
    } while (thread != first);
    vec_for_each (other, &state->threads)
        behind += !other->cycle && last_owner(state, other)->cycle == first->cycle;
    if (members == 1)
        buffer_puts(&judge->text, "A thread is in a deadlock: it waits for itself.");
    else
        buffer_printf(&judge->text, "%zu threads are in a deadlock: each waits for the next.",
                      members);
    if (behind > 0)
        buffer_printf(&judge->text, " %zu more wait%s behind that.", behind,
                      behind == 1 ? "s" : "");
    return conclude(
        judge,
        (struct finding){FINDING_DEADLOCK, SEVERITY_CRITICAL, .weight = (double)(members + behind)},
        first->stack);
}

static struct error *judge_deadlocks(struct judge *judge)
{
    for (uint32_t cycle = 1; cycle <= MIN(judge->state->cycles, MOST_OF_A_KIND); cycle++) {
        const struct thread_state *thread = judge->state->threads.items;
        while (thread->cycle != cycle)
            thread++;
        TRY(judge_cycle(judge, thread));
    }
    return NULL;
}

/* One moment does not tell a short wait from a long one, but a queue at one lock is a sign. */
static struct error *judge_lock(struct judge *judge, const struct thread_state *first)
{
    const struct process_state *state = judge->state;
    size_t waiters = 0;

    vec_for_each (thread, &state->threads)
        waiters +=
            thread->activity == THREAD_BLOCKED && thread->target.object == first->target.object;
    struct finding finding = {FINDING_CONTENTION,
                              waiters >= CROWD ? SEVERITY_WARNING : SEVERITY_NOTE,
                              .weight = (double)waiters};
    buffer_printf(&judge->text, "%zu thread%s for ", waiters, waiters == 1 ? " waits" : "s wait");
    append_wait(&judge->text, state, first);
    TRY(cite_thread(judge, first));
    if (first->has_owner_ended) {
        buffer_puts(&judge->text, ". Nothing will release it.");
        return conclude(judge, (struct finding){FINDING_DEADLOCK, SEVERITY_CRITICAL}, first->stack);
    }

    const struct thread_state *owner = &state->threads.items[first->owner];
    buffer_puts(&judge->text, " in ");
    append_place(&judge->text, state, owner->stack);
    buffer_putc(&judge->text, '.');
    TRY(cite_thread(judge, owner));
    return conclude(judge, finding, owner->stack);
}

static struct error *judge_locks(struct judge *judge)
{
    CLEANUP(map_deinit) struct map judged = {0};

    vec_for_each (thread, &judge->state->threads) {
        if (thread->activity != THREAD_BLOCKED ||
            (thread->owner == NO_THREAD && !thread->has_owner_ended) ||
            last_owner(judge->state, thread)->cycle || map_find(&judged, thread->target.object))
            continue;
        TRY(map_put(&judged, thread->target.object, true));
        TRY(judge_lock(judge, thread));
    }
    return NULL;
}

static bool is_worker(const struct process_state *state, const struct thread_state *thread)
{
    return stack_is_idle_worker(&state->frames, thread->stack) ||
           stack_is_pool_work(&state->frames, thread->stack);
}

static bool is_held_worker(const struct process_state *state, const struct thread_state *thread)
{
    return thread->activity >= THREAD_SLEEPING && is_worker(state, thread);
}

struct pool_workers count_pool_workers(const struct process_state *state)
{
    struct pool_workers workers = {0};

    vec_for_each (thread, &state->threads) {
        workers.all += is_worker(state, thread);
        workers.busy += stack_is_pool_work(&state->frames, thread->stack);
        workers.held += is_held_worker(state, thread);
    }
    return workers;
}

typedef bool thread_test(const struct process_state *state, const struct thread_state *thread);

/* One of the most that are held at one line. Without code of the user's, the stacks must agree. */
static struct error *find_commonest_hold(const struct process_state *state, thread_test *counts_in,
                                         const struct thread_state **commonest, uint64_t *most)
{
    CLEANUP(map_deinit) struct map counts = {0};

    *most = 0;
    vec_for_each (thread, &state->threads) {
        const void *place =
            (const void *)blamed_frame(state, thread->stack) ?: thread->stack.frames;
        uint64_t *count;
        if (!counts_in(state, thread))
            continue;
        TRY_ALLOC(count = map_entry(&counts, (uintptr_t)place));
        if (++*count > *most) {
            *most = *count;
            *commonest = thread;
        }
    }
    return NULL;
}

/* Such as the consumer of a queue, which holds its worker for good. The pool has added others. */
static bool is_background_loop(const struct process_state *state, const struct thread_state *thread)
{
    static const char *const servers[] = {"Microsoft.AspNetCore.*", NULL};

    vec_for_each (request, &state->requests) {
        if (request->thread == thread - state->threads.items)
            return false;
    }
    return thread->activity != THREAD_BLOCKED &&
           stack_wait_kind(&state->frames, thread->stack) != WAIT_FOR_TASK &&
           stack_find(&state->frames, thread->stack, servers) == thread->stack.depth;
}

static struct error *judge_pool(struct judge *judge)
{
    const struct process_state *state = judge->state;
    struct pool_workers workers = count_pool_workers(state);
    const struct thread_state *thread = NULL;
    uint64_t count;

    if (workers.held < MAX(state->least_workers, 2) || workers.held * 4 < workers.busy * 3 ||
        workers.held + state->queued_work < CROWD)
        return NULL;
    TRY(find_commonest_hold(state, is_held_worker, &thread, &count));
    if (state->queued_work < CROWD && workers.held < workers.all &&
        is_background_loop(state, thread)) {
        buffer_printf(&judge->text, "%s of the pool's %s threads wait in ", human_count(count).text,
                      human_count(workers.all).text);
        append_place(&judge->text, state, thread->stack);
        buffer_puts(&judge->text, ", but it has others for its work.");
        return conclude(judge, (struct finding){FINDING_STARVATION, SEVERITY_NOTE}, thread->stack);
    }
    buffer_printf(&judge->text,
                  "The thread pool is %s: %s of its %s threads wait, and %s work item%s queued. %s "
                  "of them %s in ",
                  state->queued_work > 0 ? "starved" : "close to starving",
                  human_count(workers.held).text, human_count(workers.all).text,
                  human_count(state->queued_work).text, state->queued_work == 1 ? " is" : "s are",
                  human_count(count).text, count == 1 ? "is" : "are");
    append_place(&judge->text, state, thread->stack);
    buffer_putc(&judge->text, '.');
    if (stack_wait_kind(&state->frames, thread->stack) == WAIT_FOR_TASK)
        buffer_puts(&judge->text, " Await the task there, and do not block on it.");
    TRY(cite_thread(judge, thread));
    return conclude(judge,
                    (struct finding){FINDING_STARVATION,
                                     state->queued_work > 0 ? SEVERITY_CRITICAL : SEVERITY_WARNING},
                    thread->stack);
}

static bool is_own_idle_thread(const struct process_state *state, const struct thread_state *thread)
{
    return thread->activity >= THREAD_SLEEPING && !is_worker(state, thread) &&
           blamed_frame(state, thread->stack);
}

/* A program may keep that many on purpose. Only their memory or their growth shows a fault. */
static struct error *judge_own_threads(struct judge *judge)
{
    const struct thread_state *thread = NULL;
    uint64_t count;

    TRY(find_commonest_hold(judge->state, is_own_idle_thread, &thread, &count));
    if (count < MANY_ALIKE)
        return NULL;
    buffer_printf(&judge->text, "%s threads that are not the pool's wait in ",
                  human_count(count).text);
    append_place(&judge->text, judge->state, thread->stack);
    buffer_putc(&judge->text, '.');
    TRY(cite_thread(judge, thread));
    return conclude(judge, (struct finding){FINDING_THREAD_LEAK, SEVERITY_NOTE}, thread->stack);
}

static struct error *judge_finalizer(struct judge *judge, const struct thread_state *thread)
{
    uint64_t queued = judge->state->queued_finalizers;
    bool is_behind = queued >= LONG_FINALIZER_QUEUE;
    bool waits = thread->activity >= THREAD_SLEEPING;

    if (thread->stack.depth == 0 || (!waits && !is_behind))
        return NULL;
    buffer_printf(&judge->text, "The finalizer thread is %s in ", waits ? "blocked" : "busy");
    append_place(&judge->text, judge->state, thread->stack);
    buffer_printf(
        &judge->text,
        ", with %s more object%s in its queue. No object that has a finalizer is freed meanwhile.",
        human_count(queued).text, plural(queued));
    TRY(cite_thread(judge, thread));
    enum severity severity = !waits      ? SEVERITY_NOTE
                             : is_behind ? SEVERITY_CRITICAL
                                         : SEVERITY_WARNING;
    return conclude(judge, (struct finding){FINDING_BLOCKED_FINALIZER, severity}, thread->stack);
}

bool request_may_last(const struct process_state *state, const struct request_state *request)
{
    return request->is_upgraded || request->has_replied ||
           stack_is_connection(&state->frames, request->stack);
}

/* Of the requests that are suspended in the chain, the one that began first. */
static const struct request_state *oldest_request(const struct process_state *state,
                                                  const struct await_chain *chain)
{
    const struct request_state *oldest = NULL;

    vec_for_each (request, &state->requests) {
        if (request->stack.frames == chain->stack.frames &&
            request->target.name == chain->target.name && !request->is_upgraded &&
            (!oldest || request->age > oldest->age))
            oldest = request;
    }
    return oldest;
}

static struct error *cite_callers(struct judge *judge, struct frame_stack stack)
{
    const struct frame_table *frames = &judge->state->frames;

    for (size_t i = stack_blame(frames, stack);
         (i = stack_blame_beyond(frames, stack, i)) < stack.depth;) {
        buffer_puts(&judge->line, "awaited by ");
        append_frame(&judge->line, frame_get(frames, stack.frames[i]));
        TRY(add_evidence(judge));
    }
    return NULL;
}

/* Healthy services await things for good. Only the age of a request shows that one should not. */
static struct error *judge_chain(struct judge *judge, const struct await_chain *chain)
{
    const struct request_state *request = oldest_request(judge->state, chain);
    const struct frame *blamed = blamed_frame(judge->state, chain->stack);
    bool is_overdue = request && request->age >= LONG_REQUEST;
    bool is_own_wait =
        blamed && !chain->ends_by_itself &&
        (request || blamed == frame_get(&judge->state->frames, chain->stack.frames[0]));
    bool may_last = request && request_may_last(judge->state, request);

    if (!chain->target.kind || (!is_overdue && !is_own_wait) || (may_last && !blamed))
        return NULL;
    buffer_printf(&judge->text, "%s call%s of ", human_count(chain->count).text,
                  plural(chain->count));
    append_place(&judge->text, judge->state, chain->stack);
    buffer_printf(&judge->text, " await%s ", chain->count == 1 ? "s" : "");
    append_wait_target(&judge->text, &chain->target);
    buffer_puts(&judge->text, chain->ends_by_itself ? "." : ", which only other code can end.");
    if (request && request->age >= 0)
        buffer_printf(&judge->text, " The oldest request, %s, began %s ago.", request->endpoint,
                      human_duration(request->age).text);
    if (may_last)
        buffer_puts(&judge->text, " It looks like a stream, which is meant to last.");
    TRY(cite_callers(judge, chain->stack));
    return conclude(judge,
                    (struct finding){FINDING_STUCK_AWAIT,
                                     is_overdue && !may_last ? SEVERITY_WARNING : SEVERITY_NOTE,
                                     .weight = (double)chain->count},
                    chain->stack);
}

struct error *judge_process_state(const struct process_state *state, struct findings *findings)
{
    CLEANUP(judge_deinit) struct judge judge = {state, findings};

    TRY(judge_crash(&judge));
    TRY(judge_deadlocks(&judge));
    TRY(judge_locks(&judge));
    TRY(judge_pool(&judge));
    TRY(judge_own_threads(&judge));
    vec_for_each (thread, &state->threads)
        TRY(thread->is_finalizer ? judge_finalizer(&judge, thread) : NULL);
    vec_for_each (chain, &state->chains)
        TRY(judge_chain(&judge, chain));
    return NULL;
}
