#include "model/twins.h"

#include "base/buffer.h"
#include "base/units.h"

/* A thread may lose its processor between two sessions. */
#define LONGEST_DELAY SECOND

/* What is known of the latest event that was no twin. */
struct twin_series {
    uint64_t number; /* from 1 */
    int64_t time;
    struct buffer payload;
};

void twins_deinit(struct twins *twins)
{
    vec_for_each (series, &twins->series)
        buffer_deinit(&series->payload);
    event_kinds_deinit(&twins->kinds);
    interner_deinit(&twins->series_keys);
    vec_deinit(&twins->series);
    map_deinit(&twins->last_seen);
}

static struct error *find_series(struct twins *twins, const struct event *event, uint32_t *index)
{
    uint32_t kind;

    TRY(event_kind_of(&twins->kinds, event->type, &kind));
    uint64_t key[] = {map_pair(event->process, kind), event->tid};
    TRY(intern(&twins->series_keys, key, sizeof(key), index));
    return vec_extend_to(&twins->series, (size_t)*index + 1);
}

static bool repeats(const struct twin_series *series, const struct event *event,
                    int64_t source_start)
{
    return series->time >= MIN(source_start, event->time) &&
           elapsed(series->time, event->time) <= LONGEST_DELAY &&
           series->payload.size == event->size &&
           (event->size == 0 || memcmp(series->payload.data, event->payload, event->size) == 0);
}

struct error *twins_check(struct twins *twins, const struct event *event, uint32_t source,
                          int64_t source_start, bool *is_twin)
{
    uint64_t *last_seen;
    uint32_t index;

    *is_twin = false;
    if (event_is_loss(event))
        return NULL;
    TRY(find_series(twins, event, &index));
    TRY_ALLOC(last_seen = map_entry(&twins->last_seen, map_pair(index, source)));

    struct twin_series *series = &twins->series.items[index];
    *is_twin = *last_seen < series->number && repeats(series, event, source_start);
    if (!*is_twin) {
        series->number++;
        series->time = event->time;
        buffer_clear(&series->payload);
        buffer_append(&series->payload, event->payload, event->size);
    }
    *last_seen = series->number;
    return buffer_check(&series->payload);
}
