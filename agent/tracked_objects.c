#include "tracked_objects.h"

#include "events.h"

static uint32_t take_slot(struct tracked_objects *tracked)
{
    uint32_t slot = NO_SLOT;

    pthread_mutex_lock(&tracked->lock);
    if (tracked->free_count > 0)
        slot = tracked->free_slots[--tracked->free_count];
    else if (tracked->used < MOST_FOLLOWED)
        slot = tracked->used++;
    pthread_mutex_unlock(&tracked->lock);
    return slot;
}

static void return_slot(struct tracked_objects *tracked, uint32_t slot)
{
    pthread_mutex_lock(&tracked->lock);
    tracked->free_slots[tracked->free_count++] = slot;
    pthread_mutex_unlock(&tracked->lock);
}

static uint32_t slots_in_use(struct tracked_objects *tracked)
{
    pthread_mutex_lock(&tracked->lock);
    uint32_t used = tracked->used;
    pthread_mutex_unlock(&tracked->lock);
    return used;
}

uint32_t tracked_objects_add(struct tracked_objects *tracked, uintptr_t object, bool is_large,
                             float scale)
{
    uint32_t slot = take_slot(tracked);
    uintptr_t handle = slot == NO_SLOT ? 0 : runtime_create_weak_handle(tracked->runtime, object);

    if (!handle) {
        if (slot != NO_SLOT)
            return_slot(tracked, slot);
        tracked->unfollowed++;
        return NO_SLOT;
    }

    struct tracked_object *entry = &tracked->slots[slot];
    entry->born = tracked->collections;
    entry->scale = scale;
    entry->is_large = is_large;
    entry->was_told = false;
    entry->handle = handle;
    return slot;
}

static void let_go(struct tracked_objects *tracked, uint32_t slot)
{
    tracked->slots[slot].is_settled = false;
    runtime_destroy_handle(tracked->runtime, tracked->slots[slot].handle);
    return_slot(tracked, slot);
}

void tracked_objects_settle(struct tracked_objects *tracked, uint32_t slot, bool was_sent)
{
    if (was_sent)
        tracked->slots[slot].is_settled = true;
    else
        let_go(tracked, slot);
}

void tracked_objects_note_collection(struct tracked_objects *tracked, bool is_full, bool has_ended)
{
    tracked->collections += !has_ended;
    if (has_ended)
        tracked->finished = tracked->collections;
    if (is_full && has_ended)
        tracked->full_finished = tracked->full_started;
    else if (is_full)
        tracked->full_started = tracked->collections;
}

static void tell_of_survivor(struct tracked_objects *tracked, struct outbox *outbox, uint32_t slot,
                             bool was_examined, uintptr_t address)
{
    const struct tracked_object *entry = &tracked->slots[slot];
    const struct survived_payload payload = {slot, tracked->collections - entry->born, was_examined,
                                             entry->scale, address};

    outbox_put(outbox, &(struct outgoing){&object_survived, &payload, sizeof(payload)});
}

/* Only a collection that had ended before the handle is read has examined the object. */
static void sweep_slot(struct tracked_objects *tracked, uint32_t slot)
{
    struct tracked_object *entry = &tracked->slots[slot];
    uint32_t examined = entry->is_large ? tracked->full_finished : tracked->finished;

    if (!runtime_object_of(tracked->runtime, entry->handle)) {
        if (entry->was_told)
            outbox_put(tracked->news, &(struct outgoing){&object_died, &slot, sizeof(slot)});
        let_go(tracked, slot);
    } else if (tracked->news && examined > entry->born && !TAKE_AND_RESET(entry->was_told, true)) {
        tell_of_survivor(tracked, tracked->news, slot, true, 0);
    }
}

void tracked_objects_sweep(struct tracked_objects *tracked)
{
    uint32_t now = tracked->collections + tracked->finished + tracked->full_finished;

    if (TAKE_AND_RESET(tracked->swept_at, now) == now)
        return;
    for (uint32_t slot = 0, used = slots_in_use(tracked); slot < used; slot++) {
        if (tracked->slots[slot].is_settled)
            sweep_slot(tracked, slot);
    }
}

static uintptr_t address_of(const struct tracked_objects *tracked,
                            const struct tracked_object *entry)
{
    return entry->is_settled ? runtime_object_of(tracked->runtime, entry->handle) : 0;
}

void tracked_objects_note_addresses(struct tracked_objects *tracked)
{
    for (uint32_t slot = 0, used = slots_in_use(tracked); slot < used; slot++)
        tracked->slots[slot].noted_address = address_of(tracked, &tracked->slots[slot]);
}

void tracked_objects_report(struct tracked_objects *tracked, struct outbox *outbox,
                            enum survivor_addresses addresses)
{
    uint32_t used = slots_in_use(tracked);

    for (uint32_t slot = 0; slot < used; slot++) {
        const struct tracked_object *entry = &tracked->slots[slot];
        uintptr_t object =
            addresses == NOTED_ADDRESSES ? entry->noted_address : address_of(tracked, entry);
        if (!object)
            continue;

        /* Only a full collection looks at a large object. */
        uint32_t examined = entry->is_large ? tracked->full_finished : tracked->collections;
        tell_of_survivor(tracked, outbox, slot,
                         examined > entry->born || addresses == NOTED_ADDRESSES,
                         addresses == NO_ADDRESSES ? 0 : object);
    }
}

void tracked_objects_release(struct tracked_objects *tracked)
{
    for (uint32_t slot = 0, used = slots_in_use(tracked); slot < used; slot++) {
        if (tracked->slots[slot].is_settled)
            let_go(tracked, slot);
    }
}
