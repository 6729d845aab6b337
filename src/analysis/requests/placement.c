#include "analysis/requests/placement.h"

#include "analysis/blame.h"
#include "base/match.h"

const char *request_state_name(enum request_state state)
{
    static const char *const names[REQUEST_STATE_COUNT] = {
        [REQUEST_RUNNING] = "running",
        [REQUEST_WAITING_FOR_CPU] = "waiting for a CPU",
        [REQUEST_WAITING_FOR_LOCK] = "waiting for a lock",
        [REQUEST_BLOCKED_ON_TASK] = "blocked on a task",
        [REQUEST_BLOCKED] = "blocked",
        [REQUEST_AWAITING] = "awaiting",
    };

    return names[state];
}

const struct stack_sum *cause_inner(const struct causes *causes, const struct stack_sum *cause)
{
    struct stack_key key = cause->key;

    key.stack = causes->inner_sites.items[cause - causes->sums.all.items].site;
    return stack_sums_find(&causes->sums, key);
}

/* The stack from the method that awaits, without what lies between that and its event. */
static struct error *await_stack(struct trace *trace, uint32_t site, struct frame_stack *stack)
{
    static const char *const plumbing[] = {ETW_PLUMBING, "System.Diagnostics.Tracing.*",
                                           "System.Threading.Tasks.*",
                                           "System.Runtime.CompilerServices.*", NULL};

    TRY(symbolizer_lines(trace->symbolizer, site, stack));
    while (stack->depth > 0 &&
           glob_match_any(plumbing, frame_get(trace->frames, stack->frames[0])->runtime_name)) {
        stack->frames++;
        stack->depth--;
    }
    return NULL;
}

/* The frame of `method` from which the stack went on into the pipeline, or NULL. */
static const struct frame *find_pipeline_caller(const struct trace *trace, struct frame_stack stack,
                                                const char *method)
{
    bool has_passed = false;

    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_get(trace->frames, stack.frames[i]);
        if (frame->runtime_name == method)
            return has_passed ? frame : NULL;
        has_passed |= frame_is_pipeline(frame);
    }
    return NULL;
}

/* A middleware's `await next()` has no callee on its stack, so what it awaits has to tell. */
static struct error *awaits_pipeline(struct trace *trace, const struct causes *causes,
                                     const struct stack_sum *cause, const char *method, bool *does)
{
    *does = false;
    for (size_t depth = 0; !*does && depth < MAX_AWAIT_DEPTH; depth++) {
        struct frame_stack stack;
        if (!(cause = cause_inner(causes, cause)))
            break;
        TRY(await_stack(trace, cause->key.stack, &stack));
        *does = find_pipeline_caller(trace, stack, method) ||
                (stack.depth > 0 && frame_is_pipeline(frame_get(trace->frames, stack.frames[0])));
    }
    return NULL;
}

/*
 * The pipeline of .NET 11 uses runtime async, whose awaits send no events. So another stack has to
 * show that the line hands the request on. Without lines, only awaits about as long are evidence.
 */
static struct error *calls_pipeline(struct trace *trace, const struct causes *causes,
                                    const struct stack_sum *cause, struct frame awaiter, bool *does)
{
    static const char *const state_machines[] = {"Microsoft.AspNetCore.*>d*.MoveNext", NULL};
    uint64_t awaited = 0;

    *does = false;
    vec_for_each (other, &causes->sums.all) {
        struct frame_stack stack;
        if (other->key.groups[CAUSE_ENDPOINT] != cause->key.groups[CAUSE_ENDPOINT])
            continue;
        TRY(symbolizer_lines(trace->symbolizer, other->key.stack, &stack));
        const struct frame *caller = find_pipeline_caller(trace, stack, awaiter.runtime_name);
        if (!caller || stack_find(trace->frames, stack, state_machines) < stack.depth)
            continue;
        if (caller->line && awaiter.line)
            *does |= caller->line == awaiter.line;
        else if (other->key.groups[CAUSE_STATE] == REQUEST_AWAITING)
            awaited += other->tally.weight;
    }
    *does |= awaited >= cause->tally.weight - cause->tally.weight / 10;
    return NULL;
}

static struct error *place_await(struct trace *trace, const struct causes *causes,
                                 const struct stack_sum *cause, struct placement *placement)
{
    struct frame_stack *stack = &placement->stack;
    bool only_wraps;

    TRY(await_stack(trace, cause->key.stack, stack));
    if (stack->depth == 0 || stack_blame(trace->frames, (struct frame_stack){stack->frames, 1}) > 0)
        return NULL;

    struct frame awaiter = *frame_get(trace->frames, stack->frames[0]);
    bool is_middleware = stack_is_in_middleware(trace->frames, *stack);
    TRY(awaits_pipeline(trace, causes, cause, awaiter.runtime_name, &only_wraps));
    if (is_middleware && !only_wraps)
        TRY(calls_pipeline(trace, causes, cause, awaiter, &only_wraps));
    placement->is_cause = !only_wraps;
    return await_stack(trace, cause->key.stack, stack);
}

struct error *place_cause(struct trace *trace, const struct causes *causes,
                          const struct stack_sum *cause, struct placement *placement)
{
    *placement = (struct placement){.state = cause->key.groups[CAUSE_STATE]};
    if (cause->key.groups[CAUSE_STATE] == REQUEST_AWAITING)
        return place_await(trace, causes, cause, placement);

    TRY(metric_lines(&wall_metric, trace, cause->key.stack, &placement->stack));
    placement->is_cause = true;
    placement->blamed = stack_blame(trace->frames, placement->stack);
    /* A thread that still spins for a lock has sent no event of its wait. */
    if (placement->state != REQUEST_BLOCKED_ON_TASK &&
        stack_wait_kind(trace->frames, placement->stack) == WAIT_FOR_LOCK)
        placement->state = REQUEST_WAITING_FOR_LOCK;
    return NULL;
}
