#include "capture/perf/unwinder.h"

#include "capture/perf/unwind_rules.h"

enum {
    LOWEST_CODE = 1 << 16,
    LARGEST_STACK = 1 << 20, /* as far as pointers into it are likely to reach */
};

enum step {
    STEPPED,
    STACK_ENDS,
    TRAIL_ENDS /* with the copy, or at a frame pointer that is none */
};

void unwinder_deinit(struct unwinder *unwinder)
{
    vec_for_each (rules, &unwinder->processes)
        unwind_rules_destroy(*rules);
    vec_deinit(&unwinder->processes);
    map_deinit(&unwinder->places);
}

void unwinder_forget(struct unwinder *unwinder, pid_t pid)
{
    uint64_t place = map_get(&unwinder->places, (uint64_t)pid, 0);

    if (place)
        unwind_rules_destroy(TAKE(unwinder->processes.items[place - 1]));
}

static bool read_word(const struct user_stack *stack, uint64_t address, uint64_t *word)
{
    struct cursor copy = stack->copy;

    cursor_take(&copy, address - stack->registers.stack);
    *word = cursor_u64(&copy);
    return !copy.overrun;
}

static enum step step_to_caller(const struct user_stack *stack, struct unwind_rule rule,
                                struct registers *at)
{
    uint64_t top = (rule.is_from_stack_pointer ? at->stack : at->frame) + (uint64_t)rule.size;
    uint64_t saved_at = top + (uint64_t)rule.saved_frame_pointer;

    if (rule.is_outermost)
        return STACK_ENDS;
    if (top <= at->stack || !read_word(stack, top - sizeof(uint64_t), &at->instruction))
        return TRAIL_ENDS;
    /* In an epilogue the rule may still name the place from which the register was popped. */
    if (rule.saved_frame_pointer && saved_at >= at->stack)
        read_word(stack, saved_at, &at->frame);
    at->stack = top;
    return at->instruction ? STEPPED : STACK_ENDS;
}

/* From a frame that the kernel passed through too, its chain is good, and outlasts the copy. */
static bool joins_chain(const struct user_stack *stack, struct unwind_rule rule,
                        const struct registers *at)
{
    return stack->chain.depth > 0 && !rule.is_from_stack_pointer && !rule.is_outermost &&
           at->frame == stack->registers.frame && at->frame >= at->stack;
}

static bool is_like_code(const struct user_stack *stack, uint64_t word)
{
    return word >= LOWEST_CODE && word < POSSIBLE_CALLER &&
           word - stack->registers.stack > LARGEST_STACK;
}

/*
 * If the frame at `frame` replaced an older one, that lies just above, and ends like any frame:
 * with the same saved frame pointer, and the return address. The JIT has cleared its other slots.
 */
static struct error *offer_caller(const struct unwinder *unwinder, const struct user_stack *stack,
                                  uint64_t frame, address_list *addresses)
{
    uint64_t saved, word, caller;

    if (!unwinder->offers_callers || !read_word(stack, frame, &saved))
        return NULL;
    for (uint64_t at = frame + 2 * sizeof(word); at < saved && read_word(stack, at, &word);
         at += sizeof(word)) {
        if (word == saved && read_word(stack, at + sizeof(word), &caller) &&
            is_like_code(stack, caller))
            return vec_push(addresses, caller + POSSIBLE_CALLER);
    }
    return NULL;
}

/* From the frame pointer on, where the kernel went the same way. */
static struct error *follow_chain(const struct unwinder *unwinder, const struct user_stack *stack,
                                  address_list *addresses)
{
    uint64_t frame = stack->registers.frame;

    for (size_t i = 1; i < stack->chain.depth; i++) {
        TRY(vec_push(addresses, load_u64(&stack->chain.addresses[i])));
        TRY(offer_caller(unwinder, stack, frame, addresses));
        read_word(stack, frame, &frame);
    }
    return NULL;
}

struct error *unwind(struct unwinder *unwinder, const struct user_stack *stack,
                     address_list *addresses)
{
    struct registers at = stack->registers;
    struct unwind_rules **rules;

    if (cursor_left(&stack->copy) == 0)
        return vec_append(addresses, stack->chain.addresses, stack->chain.depth);
    TRY(vec_entry(&unwinder->processes, &unwinder->places, (uint64_t)stack->pid, &rules));
    if (!*rules)
        TRY(unwind_rules_create(stack->pid, rules));

    /* The kernel's chains end just above the last frame pointer. All need the same root. */
    size_t usual_depth = SIZE_MAX;
    uint64_t left_frame = 0;
    for (bool is_leaf = true;; is_leaf = false) {
        struct unwind_rule rule;
        TRY(vec_push(addresses, at.instruction));
        TRY(offer_caller(unwinder, stack, left_frame, addresses));
        TRY(unwind_rules_find(*rules, at.instruction - !is_leaf, stack->time, &rule));
        if (joins_chain(stack, rule, &at))
            return follow_chain(unwinder, stack, addresses);
        left_frame = rule.is_from_stack_pointer ? 0 : at.frame;
        enum step step = step_to_caller(stack, rule, &at);
        if (step == TRAIL_ENDS)
            return vec_push(addresses, STACK_CUT);
        if (step == STACK_ENDS)
            break;
        if (!rule.is_from_stack_pointer)
            usual_depth = addresses->count + 1;
    }
    addresses->count = MIN(addresses->count, usual_depth);
    return NULL;
}
