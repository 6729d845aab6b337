#include "analysis/activities.h"

#include <xxhash.h>

#include "base/match.h"
#include "clr/providers.h"

enum {
    MAX_WAITING = 1 << 16, /* starts beyond these get no partner */
    MAX_SEARCHED = 1 << 10,
};

struct role {
    bool is_known;
    enum event_opcode opcode;
    uint32_t name;
};

struct start {
    struct event event; /* detached; a free slot has no type */
    bool is_picked;
    uint64_t serial;
    uint64_t enclosing; /* the serial that was innermost on its thread before it */
    uint32_t next;      /* the slot of the start before it with its key, or the next free one */
};

static enum event_opcode opcode_of(const struct event_type *type, size_t *stem_length)
{
    static const struct {
        const char *text;
        enum event_opcode opcode;
        bool suffices;
    } endings[] = {
        {"Start", OPCODE_START, true},
        {"Stop", OPCODE_STOP, true},
        {"Begin", OPCODE_START, false},
        {"End", OPCODE_STOP, false},
    };

    *stem_length = strlen(type->name);
    if (starts_with(type->provider, CLR_RUNTIME))
        return OPCODE_INFO;
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        if (ends_with(type->name, endings[i].text) &&
            (endings[i].suffices || type->opcode == endings[i].opcode)) {
            *stem_length -= strlen(endings[i].text);
            *stem_length -= *stem_length > 0 && type->name[*stem_length - 1] == '/';
            return endings[i].opcode;
        }
    }
    return type->opcode <= OPCODE_STOP ? type->opcode : OPCODE_INFO;
}

static struct error *learn_role(struct activities *activities, const struct event_type *type,
                                struct role *role)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    size_t stem_length;

    *role = (struct role){true, opcode_of(type, &stem_length)};
    buffer_append(&name, type->provider, strlen(type->provider) + 1);
    buffer_append(&name, type->name, stem_length);
    TRY(buffer_check(&name));
    return intern(&activities->names, name.data, name.size, &role->name);
}

static uint64_t key_of(const struct event *event, uint32_t name)
{
    return XXH64(event->activity ?: &(struct guid){0}, sizeof(struct guid),
                 map_pair(event->process, name));
}

static struct error *give(struct activities *activities, const struct event *event,
                          const char *name, int64_t end, bool is_concurrent)
{
    struct span span = {
        event->type->provider, name, event->time, end, event->process, event->tid, is_concurrent,
    };

    TRY(payload_decode(&activities->decoder, event, &span.details));
    return activities->handle(activities->context, &span);
}

static struct error *give_alone(struct activities *activities, const struct event *event,
                                bool is_picked)
{
    return is_picked ? give(activities, event, event->type->name, event->time, false) : NULL;
}

static void start_deinit(struct start *start)
{
    event_free_payload(&start->event);
}

static struct start *start_at(const struct activities *activities, uint64_t slot)
{
    return &activities->slots.items[slot - 1];
}

static struct error *on_start(struct activities *activities, const struct event *event,
                              uint32_t name)
{
    uint64_t *latest, *innermost;
    struct event copy = *event;

    if (activities->first_free == 0) {
        if (activities->slots.count == MAX_WAITING)
            return give_alone(activities, event, activities->trace->is_picked);
        TRY(vec_push(&activities->slots, (struct start){0}));
        activities->first_free = (uint32_t)activities->slots.count;
    }
    TRY_ALLOC(latest = map_entry(&activities->latest_by_key, key_of(event, name)));
    TRY_ALLOC(innermost = map_entry(&activities->innermost_by_thread, thread_key(event)));
    TRY(event_detach(&copy));

    uint32_t slot = activities->first_free;
    struct start *start = start_at(activities, slot);
    activities->first_free = start->next;
    *start = (struct start){copy, activities->trace->is_picked, ++activities->start_count,
                            *innermost, (uint32_t)*latest};
    *latest = slot;
    *innermost = start->serial;
    return NULL;
}

/* The link to the stop's start, in the chain of those with its key; or NULL. */
static uint32_t *find_start(const struct activities *activities, const struct event *stop,
                            uint32_t *chain)
{
    uint32_t *link = chain;

    for (size_t steps = 0; *link && steps < MAX_SEARCHED; steps++) {
        if (start_at(activities, *link)->event.tid == stop->tid)
            return link;
        link = &start_at(activities, *link)->next;
    }
    return *chain && (event_has_activity(stop) || !start_at(activities, *chain)->next) ? chain
                                                                                       : NULL;
}

static struct error *on_stop(struct activities *activities, const struct event *event,
                             uint32_t name)
{
    uint64_t key = key_of(event, name);
    uint32_t chain = (uint32_t)map_get(&activities->latest_by_key, key, 0);
    uint32_t *link = find_start(activities, event, &chain);

    if (!link)
        return give_alone(activities, event, activities->trace->is_picked);

    uint32_t slot = *link;
    CLEANUP(start_deinit) struct start start = *start_at(activities, slot);
    *link = start.next;
    *start_at(activities, slot) = (struct start){.next = activities->first_free};
    activities->first_free = slot;
    if (chain)
        TRY(map_put(&activities->latest_by_key, key, chain));
    else
        map_remove(&activities->latest_by_key, key);

    uint64_t *innermost = map_find(&activities->innermost_by_thread, thread_key(event));
    bool nests = innermost && *innermost == start.serial;
    if (nests)
        *innermost = start.enclosing;
    const char *provider = interner_get(&activities->names, name);
    const char *stem = provider + strlen(provider) + 1;
    return start.is_picked
               ? give(activities, &start.event, *stem ? stem : provider, event->time, !nests)
               : NULL;
}

static struct error *on_event(void *context, const struct event *event, const struct value *fields)
{
    struct activities *activities = context;

    (void)fields;
    TRY(vec_extend_to(&activities->roles, (size_t)event->type->index + 1));

    struct role *role = &activities->roles.items[event->type->index];
    if (!role->is_known)
        TRY(learn_role(activities, event->type, role));
    if (role->opcode == OPCODE_START)
        return on_start(activities, event, role->name);
    return role->opcode == OPCODE_STOP ? on_stop(activities, event, role->name) : NULL;
}

struct error *activities_subscribe(struct activities *activities)
{
    static const struct subscription subscriptions[] = {{"*", "*", on_event}, {0}};

    return dispatcher_subscribe(activities->trace->events, subscriptions, activities);
}

struct error *activities_finish(struct activities *activities)
{
    vec_for_each (start, &activities->slots)
        TRY(give_alone(activities, &start->event, start->is_picked));
    return NULL;
}

void activities_deinit(struct activities *activities)
{
    vec_for_each (start, &activities->slots)
        start_deinit(start);
    interner_deinit(&activities->names);
    vec_deinit(&activities->roles);
    vec_deinit(&activities->slots);
    map_deinit(&activities->latest_by_key);
    map_deinit(&activities->innermost_by_thread);
    payload_decoder_deinit(&activities->decoder);
}
