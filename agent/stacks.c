/*
 * Three sources make one stack. The runtime's snapshot gives the managed frames and says where
 * native ones lie between them. Call frame information leads through those. And frame pointers
 * reveal dynamic methods, which the snapshot leaves out.
 *
 * A snapshot takes microseconds, so its result is remembered as the places of its return
 * addresses. A later stack is the same if it has the same chain of frame pointers, and the same
 * words in those places.
 *
 * Nothing is read but this thread's stack, between its pointer and its top.
 */
#include "stacks.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "call_frames.h"
#include "hash.h"
#include "machine.h"
#include "segments.h"

#define ROOM_TO_WALK (48 * KB)
#define LARGEST_CHECKED_STACK (2 * MB)

#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

/* A step of a memo counts the words from the place before. */
enum {
    STEP_IS_HIDDEN = 1 << 15,
    LONGEST_STEP = STEP_IS_HIDDEN - 1,
    LONGEST_BRIDGE = 16,
};

struct walk {
    struct stacks *stacks;
    struct call_stack *stack;
    uintptr_t top;
    bool is_cut;
    bool has_met_runtime;

    struct registers managed; /* the last managed frame, if no native one has come since */
    bool is_unlisted;         /* we found that one, and the snapshot has yet to pass it */

    bool can_be_remembered;
    uintptr_t last_slot;
    uint64_t check;
    uint16_t step_count;
    uint16_t steps[DEEPEST_MEMO];
};

/*
 * A thread's descriptor lies at the top of its stack. The first thread's lies below, but the kernel
 * has put random bytes at the top of that stack. pthread_getattr_np() would allocate.
 */
static uintptr_t stack_top(uintptr_t sp)
{
    uintptr_t descriptor = (uintptr_t)pthread_self();
    uintptr_t random_bytes = getauxval(AT_RANDOM);

    if (random_bytes > sp && (descriptor < sp || descriptor > random_bytes))
        return random_bytes;
    return MAX(descriptor, sp);
}

static struct frame_rule find_rule(struct stacks *stacks, uintptr_t ip)
{
    uint64_t key = hash_add(LOAD(stacks->revision), ip);
    struct cached_rule *cached = &stacks->rules[key % RULE_SLOTS];
    uint64_t word = LOAD(cached->rule);
    struct frame_rule rule;

    _Static_assert(sizeof(rule) == sizeof(word), "a rule is cached as one word");
    if (LIKELY(LOAD(cached->check) == (key ^ word)))
        return *(struct frame_rule *)memcpy(&rule, &word, sizeof(rule));
    rule = call_frames_find(ip);
    memcpy(&word, &rule, sizeof(word));
    STORE(cached->rule, word);
    STORE(cached->check, key ^ word);
    return rule;
}

static bool apply_rule(struct frame_rule rule, struct registers *frame, uintptr_t top)
{
    uintptr_t sp = (rule.base == BASE_FP ? frame->fp : frame->sp) + (uintptr_t)rule.caller_sp;
    uintptr_t ip_offset = rule.saved_ip * sizeof(uintptr_t);

    if (rule.base == BASE_UNKNOWN || sp > top || (sp | rule.saved_fp) % sizeof(uintptr_t) != 0 ||
        sp < frame->sp + MAX(ip_offset, rule.saved_fp))
        return false;
    frame->fp = rule.saved_fp ? stack_word(sp - rule.saved_fp) : frame->fp;
    frame->ip = stack_word(sp - ip_offset);
    frame->sp = sp;
    return frame->ip != 0;
}

static void note_place(struct walk *walk, struct registers frame, bool is_shown)
{
    uintptr_t slot = machine_return_slot(frame);
    uintptr_t step = (slot - walk->last_slot) / sizeof(uintptr_t);

    walk->can_be_remembered = walk->can_be_remembered && walk->step_count < DEEPEST_MEMO &&
                              step <= LONGEST_STEP && frame.sp <= walk->top &&
                              stack_word(slot) == frame.ip;
    if (!walk->can_be_remembered)
        return;
    uint16_t code = (uint16_t)(step | (is_shown ? 0 : STEP_IS_HIDDEN));
    walk->steps[walk->step_count++] = code;
    walk->check = hash_add(walk->check + code, frame.ip);
    walk->last_slot = slot;
}

static void add_address(struct walk *walk, uintptr_t ip)
{
    if (walk->stack->depth < DEEPEST_STACK - 1)
        walk->stack->addresses[walk->stack->depth++] = ip;
    else
        walk->is_cut = true;
}

static void add_frame(struct walk *walk, struct registers frame)
{
    note_place(walk, frame, true);
    add_address(walk, frame.ip);
}

/* Goes from a native frame to the next managed one, if there is a way. */
static void cross_native_frames(struct walk *walk, struct registers frame)
{
    struct frame_rule rule;

    walk->managed = (struct registers){0};
    walk->is_unlisted = false;
    while ((rule = find_rule(walk->stacks, frame.ip)).base != BASE_NOT_NATIVE) {
        walk->has_met_runtime |=
            frame.ip >= walk->stacks->runtime_start && frame.ip < walk->stacks->runtime_end;
        if (walk->stacks->wants_native && !rule.is_agent)
            add_frame(walk, frame);
        if (walk->is_cut || !apply_rule(rule, &frame, walk->top))
            return;
    }
    walk->managed = frame;
    walk->is_unlisted = true;
}

/* A chain of frame pointers is believed only if it arrives exactly at the next known frame. */
static void add_hidden_frames(struct walk *walk, struct registers next)
{
    struct registers hidden[LONGEST_BRIDGE];
    struct registers frame = walk->managed;
    size_t count = 0;

    if (!frame.sp || frame.sp >= next.sp)
        return;
    if (walk->is_unlisted)
        add_frame(walk, frame);
    while (machine_follow_frame_pointer(&frame, MIN(next.sp, walk->top)) && frame.sp < next.sp &&
           count < LONGEST_BRIDGE)
        hidden[count++] = frame;
    for (size_t i = 0; i < count && frame.sp == next.sp && frame.ip == next.ip; i++)
        add_frame(walk, hidden[i]);
}

static hresult visit_frame(uintptr_t function, uintptr_t ip, uintptr_t information,
                           uint32_t context_size, const void *context, void *argument)
{
    struct walk *walk = argument;
    struct registers frame = machine_from_context(context);

    (void)information;
    (void)context_size;
    frame.ip = ip;
    if (frame.sp < walk->managed.sp)
        return RESULT_OK;
    add_hidden_frames(walk, frame);
    if (function) {
        add_frame(walk, frame);
        walk->managed = frame;
        walk->is_unlisted = false;
    } else {
        if (!walk->stacks->wants_native)
            note_place(walk, frame, false);
        cross_native_frames(walk, frame);
    }
    return walk->is_cut ? RESULT_FALSE : RESULT_OK;
}

static uint64_t hash_frame_pointers(struct registers frame, uintptr_t top)
{
    uintptr_t leaf_sp = frame.sp;
    uint64_t hash = hash_add(0, frame.ip);

    for (size_t i = 0; i < DEEPEST_STACK && machine_follow_frame_pointer(&frame, top); i++)
        hash = hash_add(hash + (frame.sp - leaf_sp), frame.ip);
    return hash;
}

static bool recall(struct walk *walk, const struct memo *memo)
{
    size_t depth = walk->stack->depth;
    size_t count = LOAD(memo->count);
    uintptr_t slot = walk->last_slot;
    uint64_t check = walk->check;

    if (count == 0 || depth + count >= DEEPEST_STACK)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint16_t code = LOAD(memo->steps[i]);
        slot += (code & LONGEST_STEP) * sizeof(uintptr_t);
        if (slot + sizeof(uintptr_t) > walk->top)
            return false;
        uintptr_t ip = stack_word(slot);
        check = hash_add(check + code, ip);
        walk->stack->addresses[depth] = ip;
        depth += !(code & STEP_IS_HIDDEN);
    }
    if (check != LOAD(memo->check))
        return false;
    walk->stack->depth = depth;
    return true;
}

static void remember(const struct walk *walk, struct memo *memo)
{
    for (size_t i = 0; i < walk->step_count; i++)
        STORE(memo->steps[i], walk->steps[i]);
    STORE(memo->count, walk->step_count);
    STORE(memo->check, walk->check);
}

/* Goes on from the innermost native frames. */
static void ask_runtime(struct walk *walk)
{
    struct memo *memo = NULL;

    if (walk->is_unlisted && machine_return_slot(walk->managed)) {
        walk->can_be_remembered = true;
        walk->last_slot = machine_return_slot(walk->managed);
        walk->check = hash_frame_pointers(walk->managed, walk->top);
        memo = &walk->stacks->memos[walk->check % MEMO_SLOTS];
        if (recall(walk, memo))
            return;
    }

    walk->is_cut |= has_failed(runtime_walk_stack(walk->stacks->runtime, visit_frame, walk));
    if (walk->is_unlisted)
        add_frame(walk, walk->managed);
    if (memo && !walk->is_cut && walk->can_be_remembered)
        remember(walk, memo);
}

/* The same without its help. The caller of a method that has no frame pointer is missed. */
static void follow_frame_pointers(struct walk *walk)
{
    while (walk->is_unlisted && !walk->is_cut) {
        struct registers frame = walk->managed;
        add_frame(walk, frame);
        if (machine_follow_frame_pointer(&frame, walk->top))
            cross_native_frames(walk, frame);
        else
            walk->is_cut = true;
    }
}

static void mark_if_cut(struct walk *walk)
{
    if (walk->is_cut && walk->stack->depth > 0)
        walk->stack->addresses[walk->stack->depth++] = STACK_CUT;
}

void stacks_take(struct stacks *stacks, struct call_stack *stack)
{
    struct registers here = machine_caller();
    struct walk walk = {stacks, stack, stack_top(here.sp)};

    stack->depth = 0;
    cross_native_frames(&walk, here);
    ask_runtime(&walk);
    mark_if_cut(&walk);
}

static void drop_frames_before(struct call_stack *stack, uintptr_t address)
{
    size_t first = 0;

    while (first < stack->depth && stack->addresses[first] != address)
        first++;
    stack->depth -= first;
    memmove(stack->addresses, stack->addresses + first, stack->depth * sizeof(*stack->addresses));
}

/*
 * The runtime is asked only when it is known not to be at work on this thread, with its locks. It
 * may give a managed caller another address in the same method, so the frames are dropped first.
 */
void stacks_take_in_native_code(struct stacks *stacks, uintptr_t caller, struct call_stack *stack)
{
    struct registers here = machine_caller();
    struct walk walk = {stacks, stack, stack_top(here.sp)};

    stack->depth = 0;
    cross_native_frames(&walk, here);
    drop_frames_before(stack, caller);
    if (walk.is_unlisted && !walk.has_met_runtime)
        ask_runtime(&walk);
    else
        follow_frame_pointers(&walk);
    mark_if_cut(&walk);
}

static int find_runtime(struct dl_phdr_info *library, size_t size, void *argument)
{
    struct stacks *stacks = argument;
    const ElfW(Phdr) *code = segment_with(library, (uintptr_t)stacks->runtime->methods[0]);

    (void)size;
    if (code) {
        stacks->runtime_start = library->dlpi_addr + code->p_vaddr;
        stacks->runtime_end = stacks->runtime_start + code->p_memsz;
    }
    return code != NULL;
}

void stacks_locate_runtime(struct stacks *stacks)
{
    dl_iterate_phdr(find_runtime, stacks);
}

/* The kernel reads the set of signals before it finds that the request makes no sense. */
static bool is_readable(uintptr_t address)
{
    const long no_request = -1;

    return syscall(SYS_rt_sigprocmask, no_request, address, NULL, sizeof(uint64_t)) < 0 &&
           errno == EINVAL;
}

/* A thread's stack ends in a guard page, so one would lie between any other stack and its top. */
bool stack_is_fit_to_walk(void)
{
    uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
    uintptr_t top = stack_top(sp);
    size_t page_size = getauxval(AT_PAGESZ);

    if (top == sp || top - sp > LARGEST_CHECKED_STACK)
        return false;
    for (uintptr_t page = (sp - ROOM_TO_WALK) & -page_size; page < top; page += page_size) {
        if (!is_readable(page))
            return false;
    }
    return true;
}

void stacks_refresh(struct stacks *stacks)
{
    STORE(stacks->revision, hash_add(0, call_frames_revision()));
}
