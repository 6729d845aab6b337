#include "followers.h"

#include "events.h"

static uint32_t take_slot(struct followers *followers)
{
    uint32_t slot = NO_SLOT;

    pthread_mutex_lock(&followers->lock);
    if (followers->free_count > 0)
        slot = followers->free_slots[--followers->free_count];
    else if (followers->used < MOST_FOLLOWED)
        slot = followers->used++;
    pthread_mutex_unlock(&followers->lock);
    return slot;
}

static void return_slot(struct followers *followers, uint32_t slot)
{
    pthread_mutex_lock(&followers->lock);
    followers->free_slots[followers->free_count++] = slot;
    pthread_mutex_unlock(&followers->lock);
}

static uint32_t slots_in_use(struct followers *followers)
{
    pthread_mutex_lock(&followers->lock);
    uint32_t used = followers->used;
    pthread_mutex_unlock(&followers->lock);
    return used;
}

uint32_t followers_add(struct followers *followers, uintptr_t object, bool is_large, float scale)
{
    uint32_t slot = take_slot(followers);
    uintptr_t handle = slot == NO_SLOT ? 0 : runtime_create_weak_handle(followers->runtime, object);

    if (!handle) {
        if (slot != NO_SLOT)
            return_slot(followers, slot);
        followers->unfollowed++;
        return NO_SLOT;
    }

    struct follower *follower = &followers->slots[slot];
    follower->born = followers->collections;
    follower->scale = scale;
    follower->is_large = is_large;
    follower->handle = handle;
    return slot;
}

static void let_go(struct followers *followers, uint32_t slot)
{
    followers->slots[slot].is_settled = false;
    runtime_destroy_handle(followers->runtime, followers->slots[slot].handle);
    return_slot(followers, slot);
}

void followers_settle(struct followers *followers, uint32_t slot, bool was_sent)
{
    if (was_sent)
        followers->slots[slot].is_settled = true;
    else
        let_go(followers, slot);
}

void followers_note_collection(struct followers *followers, bool is_full, bool has_ended)
{
    followers->collections += !has_ended;
    if (is_full && has_ended)
        followers->full_finished = followers->full_started;
    else if (is_full)
        followers->full_started = followers->collections;
}

static void free_handles(struct followers *followers, bool only_of_dead)
{
    uint32_t used = slots_in_use(followers);

    for (uint32_t slot = 0; slot < used; slot++) {
        const struct follower *follower = &followers->slots[slot];
        if (follower->is_settled &&
            !(only_of_dead && runtime_object_of(followers->runtime, follower->handle)))
            let_go(followers, slot);
    }
}

void followers_sweep(struct followers *followers)
{
    uint32_t now = followers->collections + followers->full_finished;

    if (TAKE_AND_RESET(followers->swept_at, now) != now)
        free_handles(followers, true);
}

void followers_report(struct followers *followers, struct outbox *outbox, bool with_addresses)
{
    uint32_t used = slots_in_use(followers);

    for (uint32_t slot = 0; slot < used; slot++) {
        const struct follower *follower = &followers->slots[slot];
        uintptr_t object =
            follower->is_settled ? runtime_object_of(followers->runtime, follower->handle) : 0;
        if (!object)
            continue;

        /* Only a full collection looks at a large object. */
        uint32_t examined = follower->is_large ? followers->full_finished : followers->collections;
        const struct survived_payload payload = {
            .slot = slot,
            .age = followers->collections - follower->born,
            .was_examined = examined > follower->born,
            .scale = follower->scale,
            .address = with_addresses ? object : 0,
        };
        outbox_put(outbox, &(struct outgoing){&object_survived, &payload, sizeof(payload)});
    }
}

void followers_release(struct followers *followers)
{
    free_handles(followers, false);
}
