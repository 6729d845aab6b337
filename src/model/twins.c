#include "model/twins.h"

#include "base/buffer.h"
#include "base/units.h"

/* A thread may lose its processor between two sessions. */
#define LONGEST_DELAY SECOND

/* What is known of the latest event that was no twin. */
struct series {
    uint64_t number; /* from 1 */
    int64_t time;
    struct buffer payload;
};

void twins_deinit(struct twins *twins)
{
    vec_for_each (series, &twins->series)
        buffer_deinit(&series->payload);
    interner_deinit(&twins->kinds);
    vec_deinit(&twins->kinds_of_types);
    interner_deinit(&twins->series_keys);
    vec_deinit(&twins->series);
    map_deinit(&twins->last_seen);
}

static struct error *learn_kind(struct twins *twins, const struct event_type *type, uint32_t *kind)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    buffer_printf(&name, "%s/%s", type->provider, type->name);
    TRY(buffer_check(&name));
    TRY(intern(&twins->kinds, name.data, name.size, kind));
    ++*kind;
    return NULL;
}

static struct error *find_series(struct twins *twins, const struct event *event, uint32_t *index)
{
    TRY(vec_extend_to(&twins->kinds_of_types, (size_t)event->type->index + 1));
    uint32_t *kind = &twins->kinds_of_types.items[event->type->index];
    if (*kind == 0)
        TRY(learn_kind(twins, event->type, kind));

    uint64_t key[] = {map_pair(event->process, *kind), event->tid};
    TRY(intern(&twins->series_keys, key, sizeof(key), index));
    return vec_extend_to(&twins->series, (size_t)*index + 1);
}

static bool repeats(const struct series *series, const struct event *event, int64_t source_start)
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

    struct series *series = &twins->series.items[index];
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
