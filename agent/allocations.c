#include "allocations.h"

#include <poll.h>

#include "base/clock.h"
#include "events.h"
#include "hash.h"

/* The runtime's, which also serves to choose the counted objects that are followed. */
#define SAMPLING_DISTANCE (100 * KB)

enum {
    IS_OPEN = 1,
    ONE_VISITOR = 2,
};

void allocations_init(struct allocations *allocations, struct runtime *runtime,
                      struct outbox *outbox, int wake_fd)
{
    const pthread_mutex_t unlocked = PTHREAD_MUTEX_INITIALIZER;
    struct samples *samples = &allocations->samples;

    allocations->runtime = allocations->stacks.runtime = runtime;
    allocations->tracked.runtime = allocations->names.runtime = runtime;
    allocations->tick_counts.outbox = samples->outbox = outbox;
    allocations->tracked.lock = allocations->names.lock = allocations->tick_counts.lock = unlocked;
    allocations->follows_objects = runtime_has_handles(runtime);
    samples->tracked = &allocations->tracked;
    samples->names = &allocations->names;
    samples->wake_fd = wake_fd;
    samples->serving = samples->lock = unlocked;
}

static bool enter(struct allocations *allocations)
{
    if (atomic_fetch_add(&allocations->visitors, ONE_VISITOR) & IS_OPEN)
        return true;
    allocations->visitors -= ONE_VISITOR;
    return false;
}

static void leave(struct allocations *allocations)
{
    allocations->visitors -= ONE_VISITOR;
}

void allocations_open(struct allocations *allocations)
{
    allocations->visitors |= IS_OPEN;
}

void allocations_close(struct allocations *allocations)
{
    allocations->visitors &= ~(unsigned)IS_OPEN;
    while (allocations->visitors > 0)
        poll(NULL, 0, 1);
    allocations_tend(allocations);
}

void allocations_tend(struct allocations *allocations)
{
    samples_serve(&allocations->samples);
    tracked_objects_sweep(&allocations->tracked);
    tick_counts_flush(&allocations->tick_counts);
    stacks_refresh(&allocations->stacks);
}

void allocations_before_unloading(struct allocations *allocations)
{
    samples_serve(&allocations->samples);
    type_names_forget(&allocations->names);
}

static uint32_t follow(struct allocations *allocations, uintptr_t object, uint32_t kind,
                       float scale)
{
    if (!allocations->follows_objects || !object)
        return NO_SLOT;
    return tracked_objects_add(&allocations->tracked, object, kind != ALLOCATION_SMALL, scale);
}

/* The object has no type yet. Nothing here lets a collection happen, which would trip over it. */
void allocations_add_sample(struct allocations *allocations, const struct delivered_event *event)
{
    struct event_type type = event->id == ALLOCATION_TICK ? allocation_tick : allocation_sampled;
    struct outgoing sample = {&type, event->payload, event->size};
    struct sample_layout layout = sample_read(&sample);
    struct call_stack stack;

    if (allocations->counts_all || (layout.kind == ALLOCATION_LARGE && allocations->counts_large) ||
        !enter(allocations))
        return;
    type.version = (uint8_t)event->version;
    stacks_take(&allocations->stacks, &stack);
    sample.stack = stack_of(&stack);
    samples_pass_on(&allocations->samples, &sample,
                    follow(allocations, layout.object, layout.kind, 1));
    leave(allocations);
}

/* Naming the type may let the object move, so that comes last. */
static struct outgoing describe(struct allocations *allocations, const struct tick *tick,
                                const struct call_stack *stack, char payload[LARGEST_TICK])
{
    struct name type;

    type_names_get(&allocations->names, tick->head.class, &type);
    return (struct outgoing){&allocation_tick, payload, tick_encode(tick, &type, payload),
                             stack_of(stack)};
}

static uint64_t tick_counts_key(const struct tick *tick, const struct call_stack *stack)
{
    uint64_t key = hash_add(hash_add((uintptr_t)pthread_self(), 0), tick->head.class);

    for (size_t i = 0; i < stack->depth; i++)
        key = hash_add(key, stack->addresses[i]);
    return hash_add(key, tick->tail.object_size);
}

/* Each byte has the same chance to be followed. An object that is not is only tallied. */
static void count_object(struct allocations *allocations, uintptr_t object, struct tick *tick)
{
    uint64_t size = tick->tail.object_size;
    bool is_certain = tick->head.kind == ALLOCATION_LARGE || size >= SAMPLING_DISTANCE;
    char payload[LARGEST_TICK];
    struct call_stack stack;

    stacks_take(&allocations->stacks, &stack);
    if (is_certain ||
        hash_add(allocations->tracked.collections, object) % SAMPLING_DISTANCE < size) {
        uint32_t slot = follow(allocations, object, tick->head.kind,
                               is_certain ? 1 : (float)SAMPLING_DISTANCE / (float)size);
        tick->tail.address = object;
        struct outgoing sample = describe(allocations, tick, &stack, payload);
        samples_send(&allocations->samples, &sample, slot);
        return;
    }

    uint64_t key = tick_counts_key(tick, &stack);
    if (!tick_counts_add(&allocations->tick_counts, key)) {
        struct outgoing first = describe(allocations, tick, &stack, payload);
        tick_counts_enter(&allocations->tick_counts, key, &first, size);
    }
}

void allocations_add_object(struct allocations *allocations, uintptr_t object, uintptr_t class)
{
    if (!enter(allocations))
        return;

    /* The heap gives whole words. Another profiler's event mask may bring us small objects too. */
    uint64_t size = runtime_object_size(allocations->runtime, object);
    struct tick tick = {
        .head = {.kind = size >= runtime_large_size(allocations->runtime), .class = class},
        .tail.object_size = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *),
    };
    if (size > 0 && (allocations->counts_all || tick.head.kind == ALLOCATION_LARGE))
        count_object(allocations, object, &tick);
    leave(allocations);
}
