#include "model/duplicates.h"

#include "base/buffer.h"
#include "base/units.h"

/* A thread may lose its processor between two sessions. */
#define LONGEST_DELAY SECOND

/* What is known of the latest event that was no duplicate. */
struct duplicate_series {
    uint64_t number; /* from 1 */
    int64_t time;
    struct buffer payload;
};

void duplicates_deinit(struct duplicates *duplicates)
{
    vec_for_each (series, &duplicates->series)
        buffer_deinit(&series->payload);
    event_kinds_deinit(&duplicates->kinds);
    interner_deinit(&duplicates->series_keys);
    vec_deinit(&duplicates->series);
    map_deinit(&duplicates->last_seen);
}

static struct error *find_series(struct duplicates *duplicates, const struct event *event,
                                 uint32_t *index)
{
    uint32_t kind;

    TRY(event_kind_of(&duplicates->kinds, event->type, &kind));
    uint64_t key[] = {map_pair(event->process, kind), event->tid};
    TRY(intern(&duplicates->series_keys, key, sizeof(key), index));
    return vec_extend_to(&duplicates->series, (size_t)*index + 1);
}

static bool repeats(const struct duplicate_series *series, const struct event *event,
                    int64_t source_start)
{
    return series->time >= MIN(source_start, event->time) &&
           elapsed(series->time, event->time) <= LONGEST_DELAY &&
           series->payload.size == event->size &&
           (event->size == 0 || memcmp(series->payload.data, event->payload, event->size) == 0);
}

struct error *duplicates_check(struct duplicates *duplicates, const struct event *event,
                               uint32_t source, int64_t source_start, bool *is_duplicate)
{
    uint64_t *last_seen;
    uint32_t index;

    *is_duplicate = false;
    if (event_is_loss(event))
        return NULL;
    TRY(find_series(duplicates, event, &index));
    TRY_ALLOC(last_seen = map_entry(&duplicates->last_seen, map_pair(index, source)));

    struct duplicate_series *series = &duplicates->series.items[index];
    *is_duplicate = *last_seen < series->number && repeats(series, event, source_start);
    if (!*is_duplicate) {
        series->number++;
        series->time = event->time;
        buffer_clear(&series->payload);
        buffer_append(&series->payload, event->payload, event->size);
    }
    *last_seen = series->number;
    return buffer_check(&series->payload);
}
