#include "capture/etw/inbox.h"

#include "base/units.h"

/* Beyond the first the earliest records are let go, whatever may still come. */
#define HELD_BYTES (96 * MB)
#define FULL_BYTES (128 * MB)

void etw_inbox_init(struct etw_inbox *inbox, bool keeps_order)
{
    *inbox = (struct etw_inbox){keeps_order, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

void etw_inbox_deinit(struct etw_inbox *inbox)
{
    vec_for_each (queued, &inbox->queue)
        free(queued->item);
    vec_deinit(&inbox->queue);
    error_destroy(inbox->failure);
    pthread_cond_destroy(&inbox->has_room);
    pthread_mutex_destroy(&inbox->lock);
}

static const void *keep(uint8_t **end, const void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    *end += size;
    return memcpy(*end - size, bytes, size);
}

static struct etw_record *copy_record(const struct etl_record *record, uint32_t cpu)
{
    size_t size = sizeof(struct etw_record) + 2 * sizeof(struct guid) +
                  cursor_left(&record->payload) + cursor_left(&record->frames) +
                  cursor_left(&record->schema) + cursor_left(&record->traits);
    struct etw_record *copy = malloc(size);

    if (!copy)
        return NULL;
    *copy = (struct etw_record){*record, cpu, size};

    struct etl_record *kept = &copy->record;
    struct cursor *parts[] = {&kept->payload, &kept->frames, &kept->schema, &kept->traits};
    uint8_t *end = copy->bytes;
    kept->activity = keep(&end, kept->activity, sizeof(struct guid));
    kept->related_activity = keep(&end, kept->related_activity, sizeof(struct guid));
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        size_t part_size = cursor_left(parts[i]);
        *parts[i] = cursor_over(keep(&end, parts[i]->at, part_size) ?: end, part_size);
    }
    return copy;
}

static struct error *enqueue(struct etw_inbox *inbox, struct etw_record *copy)
{
    TRY_ALLOC(copy);
    TRY(time_queue_add(&inbox->queue, (struct queued){inbox->keeps_order ? 0 : copy->record.ticks,
                                                      inbox->arrivals++, copy}));
    inbox->bytes += copy->size;
    inbox->newest_ticks = MAX(inbox->newest_ticks, copy->record.ticks);
    return NULL;
}

void etw_inbox_put(struct etw_inbox *inbox, const struct etl_record *record, uint32_t cpu)
{
    struct etw_record *copy = copy_record(record, cpu);

    pthread_mutex_lock(&inbox->lock);
    while (inbox->bytes > FULL_BYTES && !inbox->is_unlimited)
        pthread_cond_wait(&inbox->has_room, &inbox->lock);
    CLEANUP(error_cleanup) struct error *error = enqueue(inbox, copy);
    inbox->dropped += error != NULL;
    pthread_mutex_unlock(&inbox->lock);
    if (error)
        free(copy);
}

void etw_inbox_lift_limit(struct etw_inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->is_unlimited = true;
    pthread_cond_signal(&inbox->has_room);
    pthread_mutex_unlock(&inbox->lock);
}

void etw_inbox_close(struct etw_inbox *inbox, struct error *failure)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->failure = failure;
    inbox->is_closed = true;
    pthread_mutex_unlock(&inbox->lock);
}

struct inbox_state etw_inbox_state(struct etw_inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    struct inbox_state state = {inbox->arrivals, inbox->dropped, inbox->newest_ticks,
                                inbox->is_closed};
    pthread_mutex_unlock(&inbox->lock);
    return state;
}

static bool has_due_record(const struct etw_inbox *inbox, int64_t until_ticks)
{
    return inbox->queue.count > 0 &&
           (inbox->keeps_order || inbox->is_closed || inbox->bytes > HELD_BYTES ||
            inbox->queue.items[0].time <= until_ticks);
}

struct etw_record *etw_inbox_take(struct etw_inbox *inbox, int64_t until_ticks)
{
    struct etw_record *record = NULL;

    pthread_mutex_lock(&inbox->lock);
    if (has_due_record(inbox, until_ticks)) {
        record = time_queue_first(&inbox->queue);
        time_queue_remove_first(&inbox->queue);
        if (inbox->bytes > FULL_BYTES)
            pthread_cond_signal(&inbox->has_room);
        inbox->bytes -= record->size;
    }
    pthread_mutex_unlock(&inbox->lock);
    return record;
}
