#include "capture/lttng/stacks.h"

#include "base/units.h"

#define PROBE_NAME UINT32_MAX

enum origin {
    ORIGIN_UNKNOWN,
    ORIGIN_OTHER,
    ORIGIN_TWIN,
    ORIGIN_LTTNG,
};

struct type_role {
    enum origin origin;
    uint32_t name;
};

struct name_counts {
    uint64_t twins;
    uint64_t events;
};

void lttng_stacks_deinit(struct lttng_stacks *stacks)
{
    vec_deinit(&stacks->roles);
    interner_deinit(&stacks->names);
    vec_deinit(&stacks->counts);
    map_deinit(&stacks->latest);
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

struct error *lttng_stacks_join(struct lttng_stacks *stacks, const struct event **event)
{
    const struct event_type *type = (*event)->type;

    if (type == stacks->probe_type)
        return keep_stack(stacks, TAKE(*event), PROBE_NAME);
    if (!has_role(stacks, type))
        TRY(give_role(stacks, type,
                      lttng_carries(stacks->choice, type) ? ORIGIN_TWIN : ORIGIN_OTHER));

    struct type_role role = stacks->roles.items[type->index];
    struct name_counts *counts = &stacks->counts.items[role.name];
    if (role.origin == ORIGIN_TWIN) {
        counts->twins += (*event)->time > stacks->first_time && (*event)->time < stacks->last_time;
        return keep_stack(stacks, TAKE(*event), role.name);
    }
    if (role.origin == ORIGIN_LTTNG) {
        uint32_t managed = take_stack(stacks, *event, role.name);
        counts->events++;
        stacks->joined = **event;
        stacks->joined.stack = take_stack(stacks, *event, PROBE_NAME) ?: managed;
        *event = &stacks->joined;
    }
    return NULL;
}

size_t lttng_stacks_warn(const struct lttng_stacks *stacks, struct observer *observer)
{
    size_t kinds = 0;

    for (uint32_t name = 0; name < stacks->counts.count; name++) {
        const struct name_counts *counts = &stacks->counts.items[name];
        if (counts->twins == 0 || counts->events > 0)
            continue;
        kinds++;
        notify(observer, NOTICE_WARNING,
               "%s is missing: the process had %s, but gave LTTng none. See whether its "
               "DOTNET_LTTngConfig or DOTNET_EventSourceFilter leaves it out.",
               (const char *)interner_get(&stacks->names, name), human_count(counts->twins).text);
    }
    return kinds;
}
