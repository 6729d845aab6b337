/* The job that samples malloc and its family until it is told to stop. */

#include "agent.h"
#include "events.h"
#include "hooks_library.h"
#include "imports.h"
#include "stacks.h"

#define TENDING_INTERVAL (100 * MILLISECOND)

struct native_sampling {
    struct listener listener;
    const struct hooks *hooks;
    struct outbox *outbox;
    atomic_uint_fast64_t unfollowed;
    struct stacks stacks;
};

static struct native_sampling *sampling_of(struct listener *listener)
{
    return CONTAINER_OF(listener, struct native_sampling, listener);
}

static void send_block(struct native_sampling *sampling, const struct native_block *block,
                       struct stack stack)
{
    struct allocated_payload payload = {block->is_followed ? block->address : 0, block->size,
                                        block->weight};
    const char *name = sampling->hooks->all[block->function].name;
    size_t length = 0;

    for (; name[length] && length < LONGEST_FUNCTION_NAME; length++)
        payload.function[length] = (char16_t)name[length];
    size_t size = offsetof(struct allocated_payload, function) + (length + 1) * sizeof(char16_t);
    outbox_offer(sampling->outbox, &(struct outgoing){&native_allocated, &payload, size, stack}, 1);
}

/* It is apart because of its large frame. */
static __attribute__((noinline)) void send_with_stack(struct native_sampling *sampling,
                                                      const struct native_block *block)
{
    struct call_stack stack;

    stacks_take_in_native_code(&sampling->stacks, block->caller, &stack);
    send_block(sampling, block, (struct stack){stack.addresses, stack.depth});
}

static void allocated(struct listener *listener, const struct native_block *block)
{
    struct native_sampling *sampling = sampling_of(listener);

    sampling->unfollowed += !block->is_followed;
    if (stack_is_fit_to_walk())
        send_with_stack(sampling, block);
    else
        send_block(sampling, block, (struct stack){(uint64_t[]){block->caller, STACK_CUT}, 2});
}

static void freed(struct listener *listener, uintptr_t address)
{
    outbox_offer(sampling_of(listener)->outbox,
                 &(struct outgoing){&native_freed, &address, sizeof(address)}, 1);
}

static hresult prepare(struct agent *agent)
{
    struct native_sampling *sampling = agent->state = calloc(1, sizeof(*sampling));

    if (!sampling)
        return AGENT_NO_RESOURCES;
    sampling->listener = (struct listener){allocated, freed};
    sampling->outbox = &agent->outbox;
    sampling->stacks.runtime = agent->runtime;
    sampling->stacks.wants_native = true;
    stacks_locate_runtime(&sampling->stacks);
    sampling->hooks = hooks_library_load();
    return sampling->hooks ? runtime_watch(agent->runtime, 0) : (hresult)AGENT_NO_HOOKS;
}

/* The listener opens after the first pass, so that no block's end goes unseen. */
static hresult run(struct agent *agent)
{
    struct native_sampling *sampling = agent->state;
    const struct hooks *hooks = sampling->hooks;
    const uint32_t distance = NATIVE_SAMPLING_DISTANCE;

    outbox_put(&agent->outbox,
               &(struct outgoing){&native_sampling_started, &distance, sizeof(distance)});
    imports_redirect(hooks, sampling->stacks.runtime_start);
    if (!hooks->open(&sampling->listener)) {
        imports_restore(hooks);
        return AGENT_NO_RESOURCES;
    }
    agent_release_runtime(agent);
    outbox_hurry(&agent->outbox);
    while (!agent_should_stop(agent, TENDING_INTERVAL)) {
        stacks_refresh(&sampling->stacks);
        imports_redirect(hooks, sampling->stacks.runtime_start);
        outbox_hurry(&agent->outbox);
    }
    hooks->close();
    imports_restore(hooks);

    uint64_t unfollowed = sampling->unfollowed;
    outbox_put(&agent->outbox,
               &(struct outgoing){&sampling_stopped, &unfollowed, sizeof(unfollowed)});
    return RESULT_OK;
}

const struct job native_sampling_job = {.prepare = prepare, .run = run, .is_continuous = true};
