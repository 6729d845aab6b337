#include "capture/perf/replaced_frames.h"

#include "clr/method_flags.h"
#include "clr/providers.h"

/* A process has a few dozen, and only a marked address is looked up. */
enum {
    MOST_REPLACEMENTS = 4096
};

struct replacement {
    uint32_t process;
    uint32_t size;
    uint64_t start;
};

static struct replacement *find(const struct replaced_frames *frames, uint32_t process,
                                uint64_t address)
{
    vec_for_each (range, &frames->ranges) {
        if (range->process == process && address - range->start < range->size)
            return range;
    }
    return NULL;
}

static struct error *on_method(void *context, const struct event *event, const struct value *fields)
{
    struct replaced_frames *frames = context;
    struct replacement range = {event->process, (uint32_t)fields[1].uint, fields[0].uint};

    if (!clr_is_replaced_on_stack(fields[2].uint))
        return NULL;
    struct replacement *known = find(frames, range.process, range.start);
    if (known)
        *known = frames->ranges.items[--frames->ranges.count];
    return strstr(event->type->name, "Unload") || frames->ranges.count == MOST_REPLACEMENTS
               ? NULL
               : vec_push(&frames->ranges, range);
}

struct error *replaced_frames_init(struct replaced_frames *frames)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME "*",
         "Method*Verbose",
         on_method,
         {"MethodStartAddress", "MethodSize", "MethodFlags"}},
        {0},
    };
    pin_set(&frames->pin);
    return dispatcher_subscribe(&frames->dispatcher, subscriptions, frames);
}

void replaced_frames_deinit(struct replaced_frames *frames)
{
    pin_check(&frames->pin);
    dispatcher_deinit(&frames->dispatcher);
    vec_deinit(&frames->ranges);
    vec_deinit(&frames->addresses);
}

struct error *replaced_frames_settle(struct replaced_frames *frames, const struct event **event)
{
    const struct stack *stack = (*event)->lent_stack;
    address_list *kept = &frames->addresses;

    TRY(dispatch(&frames->dispatcher, *event));
    if (!stack)
        return NULL;
    kept->count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        uint64_t address = stack->addresses[i];
        if (!is_possible_caller(address))
            TRY(vec_push(kept, address));
        else if (kept->count >= 2 && find(frames, (*event)->process, kept->items[kept->count - 2]))
            TRY(vec_push(kept, address - POSSIBLE_CALLER));
    }
    frames->stack = (struct stack){kept->items, kept->count};
    frames->event = **event;
    frames->event.lent_stack = &frames->stack;
    *event = &frames->event;
    return NULL;
}
