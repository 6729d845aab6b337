#include "capture/lttng/stacks.h"

#include "base/units.h"

#define PROBE_NAME UINT32_MAX
#define NEARBY UINT64_C(256) /* bytes */

enum origin {
    ORIGIN_UNKNOWN,
    ORIGIN_OTHER,
    ORIGIN_DUPLICATE,
    ORIGIN_LTTNG,
};

struct type_role {
    enum origin origin;
    uint32_t name;
};

struct name_counts {
    uint64_t duplicates;
    uint64_t events;
};

void lttng_stacks_deinit(struct lttng_stacks *stacks)
{
    vec_deinit(&stacks->roles);
    interner_deinit(&stacks->names);
    vec_deinit(&stacks->counts);
    map_deinit(&stacks->latest);
    map_deinit(&stacks->blends);
}

static bool has_role(const struct lttng_stacks *stacks, const struct event_type *type)
{
    return type->index < stacks->roles.count &&
           stacks->roles.items[type->index].origin != ORIGIN_UNKNOWN;
}

static struct error *give_role(struct lttng_stacks *stacks, const struct event_type *type,
                               enum origin origin)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    TRY(vec_extend_to(&stacks->roles, (size_t)type->index + 1));
    struct type_role *role = &stacks->roles.items[type->index];
    role->origin = origin;
    buffer_printf(&name, "%s/%s", type->provider, type->name);
    TRY(buffer_check(&name));
    TRY(intern(&stacks->names, name.data, name.size, &role->name));
    return vec_extend_to(&stacks->counts, interner_count(&stacks->names));
}

struct error *lttng_stacks_expect(struct lttng_stacks *stacks, const struct event_type *type)
{
    if (has_role(stacks, type) || type == &events_lost)
        return NULL;
    return give_role(stacks, type, ORIGIN_LTTNG);
}

/* A record serves once, so an event whose own was lost gets no stack rather than a wrong one. */
static uint32_t take_stack(struct lttng_stacks *stacks, const struct event *event, uint32_t name)
{
    uint64_t key = map_pair((uint32_t)event->tid, name);
    uint32_t stack = (uint32_t)map_get(&stacks->latest, key, NO_STACK);

    map_remove(&stacks->latest, key);
    return stack;
}

static struct error *keep_stack(struct lttng_stacks *stacks, const struct event *event,
                                uint32_t name)
{
    return map_put(&stacks->latest, map_pair((uint32_t)event->tid, name), event->stack);
}

static size_t find_address(struct stack stack, size_t from, uint64_t address)
{
    while (from < stack.depth && stack.addresses[from] != address)
        from++;
    return from;
}

/* For a call into native code, the runtime notes an address near the true return address. */
static bool has_neighbour(struct stack stack, uint64_t address)
{
    for (size_t i = 0; i < stack.depth; i++) {
        if (stack.addresses[i] - address + NEARBY < 2 * NEARBY)
            return true;
    }
    return false;
}

/*
 * Frame pointers skip the caller of some of the runtime's helpers, such as the method that
 * allocates. So each managed frame that is missing is put back, before the next that is not.
 */
static struct error *blend(struct catalog *catalog, struct stack native, struct stack managed,
                           uint32_t *stack)
{
    CLEANUP(vec_deinit) VEC(uint64_t) frames = {0};
    size_t native_done = 0, managed_done = 0;

    for (size_t i = 0; i < managed.depth; i++) {
        size_t found = find_address(native, native_done, managed.addresses[i]);
        if (found == native.depth)
            continue;
        struct stack between = {native.addresses + native_done, found - native_done};
        TRY(vec_append(&frames, between.addresses, between.depth));
        for (; managed_done <= i; managed_done++) {
            uint64_t address = managed.addresses[managed_done];
            if (managed_done == i || !has_neighbour(between, address))
                TRY(vec_push(&frames, address));
        }
        native_done = found + 1;
    }
    TRY(vec_append(&frames, native.addresses + native_done, native.depth - native_done));
    return catalog_intern_stack(catalog, (struct stack){frames.items, frames.count}, stack);
}

static struct error *choose_stack(struct lttng_stacks *stacks, uint32_t native, uint32_t managed,
                                  uint32_t *stack)
{
    struct catalog *catalog = stacks->catalog;

    *stack = native ?: managed;
    if (native && managed)
        *stack = (uint32_t)map_get(&stacks->blends, map_pair(native, managed), NO_STACK);
    if (*stack || !native)
        return NULL;
    TRY(blend(catalog, catalog_stack(catalog, native), catalog_stack(catalog, managed), stack));
    return map_put(&stacks->blends, map_pair(native, managed), *stack);
}

struct error *lttng_stacks_join(struct lttng_stacks *stacks, const struct event **event)
{
    const struct event_type *type = (*event)->type;

    if (type == stacks->probe_type)
        return keep_stack(stacks, TAKE(*event), PROBE_NAME);
    if (!has_role(stacks, type))
        TRY(give_role(stacks, type,
                      lttng_carries(stacks->choice, type) ? ORIGIN_DUPLICATE : ORIGIN_OTHER));

    struct type_role role = stacks->roles.items[type->index];
    struct name_counts *counts = &stacks->counts.items[role.name];
    if (role.origin == ORIGIN_DUPLICATE) {
        counts->duplicates +=
            (*event)->time > stacks->first_time && (*event)->time < stacks->last_time;
        return keep_stack(stacks, TAKE(*event), role.name);
    }
    if (role.origin == ORIGIN_LTTNG) {
        uint32_t managed = take_stack(stacks, *event, role.name);
        counts->events++;
        stacks->joined = **event;
        TRY(choose_stack(stacks, take_stack(stacks, *event, PROBE_NAME), managed,
                         &stacks->joined.stack));
        *event = &stacks->joined;
    }
    return NULL;
}

size_t lttng_stacks_warn(const struct lttng_stacks *stacks, struct observer *observer)
{
    size_t kinds = 0;

    for (uint32_t name = 0; name < stacks->counts.count; name++) {
        const struct name_counts *counts = &stacks->counts.items[name];
        if (counts->duplicates <= counts->events)
            continue;
        kinds++;
        notify(observer, NOTICE_WARNING, "the process gave LTTng only %s of %s events %s. %s",
               human_count(counts->events).text, human_count(counts->duplicates).text,
               (const char *)interner_get(&stacks->names, name),
               counts->events > 0 ? "Before .NET 7 it drops those with a null string."
                                  : "See whether its DOTNET_LTTngConfig or "
                                    "DOTNET_EventSourceFilter leaves them out.");
    }
    return kinds;
}
