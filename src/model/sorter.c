#include "model/sorter.h"

enum {
    CHUNK_SIZE = 128 << 10
};

/* Events leave in about the order they came, so their memory is freed a chunk at a time. */
struct event_chunk {
    struct event_chunk *next_spare;
    size_t size;
    size_t used;
    size_t events;
    _Alignas(uint64_t) uint8_t bytes[];
};

struct held_event {
    struct event event;
    struct held_event *next; /* in its run */
    struct event_chunk *chunk;
    uint8_t bytes[]; /* what the event points to */
};

struct sorted_run {
    int64_t time; /* of its first event */
    uint64_t number;
    struct held_event *first;
};

static void retire_chunk(struct sorter *sorter, struct event_chunk *chunk)
{
    sorter->held_bytes -= chunk->size;
    if (chunk->size > CHUNK_SIZE) {
        free(chunk);
        return;
    }
    chunk->next_spare = sorter->spares;
    sorter->spares = chunk;
}

static bool start_chunk(struct sorter *sorter, size_t needed)
{
    size_t size = MAX(needed, CHUNK_SIZE);
    struct event_chunk *chunk = size == CHUNK_SIZE ? sorter->spares : NULL;

    if (chunk)
        sorter->spares = chunk->next_spare;
    else
        chunk = malloc(sizeof(*chunk) + size);
    if (!chunk)
        return false;
    if (sorter->filling && sorter->filling->events == 0)
        retire_chunk(sorter, sorter->filling);
    *chunk = (struct event_chunk){.size = size};
    sorter->filling = chunk;
    sorter->held_bytes += size;
    return true;
}

static void forget(struct sorter *sorter, const struct held_event *held)
{
    struct event_chunk *chunk = held->chunk;

    if (--chunk->events > 0)
        return;
    if (chunk == sorter->filling)
        chunk->used = 0;
    else
        retire_chunk(sorter, chunk);
}

static const void *append(uint8_t **end, const void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    *end += size;
    return memcpy(*end - size, bytes, size);
}

static struct held_event *hold(struct sorter *sorter, const struct event *event)
{
    size_t guids = !!event->activity + !!event->related_activity;
    size_t size =
        (sizeof(struct held_event) + guids * sizeof(struct guid) + event->size + 7) & ~7UL;

    if ((!sorter->filling || size > sorter->filling->size - sorter->filling->used) &&
        !start_chunk(sorter, size))
        return NULL;

    struct event_chunk *chunk = sorter->filling;
    struct held_event *held = (void *)(chunk->bytes + chunk->used);
    uint8_t *end = held->bytes;
    chunk->used += size;
    chunk->events++;
    held->event = *event;
    held->next = NULL;
    held->chunk = chunk;
    held->event.activity = append(&end, event->activity, sizeof(struct guid));
    held->event.related_activity = append(&end, event->related_activity, sizeof(struct guid));
    held->event.payload = append(&end, event->payload, event->size);
    return held;
}

static bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

/* There must be room for it. */
static void start_run(struct sorter *sorter, struct held_event *first)
{
    struct sorted_run run = {first->event.time, sorter->started_runs++, first};
    struct sorted_run *runs = sorter->runs.items;
    size_t at = sorter->runs.count++;

    for (; at > 0 && precedes(&run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
        runs[at] = runs[(at - 1) / 2];
    runs[at] = run;
}

static void replace_earliest(struct sorter *sorter, struct sorted_run run)
{
    struct sorted_run *runs = sorter->runs.items;
    size_t at = 0;

    for (size_t child = 1; child < sorter->runs.count; child = 2 * at + 1) {
        child += child + 1 < sorter->runs.count && precedes(&runs[child + 1], &runs[child]);
        if (!precedes(&runs[child], &run))
            break;
        runs[at] = runs[child];
        at = child;
    }
    runs[at] = run;
}

struct error *sorter_add(struct sorter *sorter, const struct event *event, bool is_earliest)
{
    struct held_event *held;

    TRY(vec_reserve(&sorter->runs, sorter->runs.count + 1));
    TRY_ALLOC(held = hold(sorter, event));
    if (sorter->newest && sorter->newest->event.time <= event->time)
        sorter->newest->next = held;
    else
        start_run(sorter, held);
    sorter->newest = held;
    if (UNLIKELY(event->time < sorter->forced_time) && sorter->forced_time > 0)
        sorter->is_disordered = true;
    sorter->horizon = is_earliest ? event->time : INT64_MIN;
    return NULL;
}

const struct event *sorter_take(struct sorter *sorter)
{
    if (sorter->given)
        forget(sorter, TAKE(sorter->given));
    if (sorter_is_empty(sorter))
        return NULL;

    struct sorted_run run = sorter->runs.items[0];
    if (run.time > sorter->horizon) {
        if (sorter->held_bytes <= SORTER_LIMIT)
            return NULL;
        sorter->forced_time = run.time;
    }
    sorter->given = run.first;
    if (sorter->given == sorter->newest)
        sorter->newest = NULL;
    run.first = run.first->next;
    if (run.first)
        run.time = run.first->event.time;
    else
        run = sorter->runs.items[--sorter->runs.count];
    replace_earliest(sorter, run);
    return &sorter->given->event;
}

void sorter_deinit(struct sorter *sorter)
{
    sorter_release(sorter);
    while (sorter_take(sorter))
        continue;
    free(sorter->filling);
    while (sorter->spares)
        free(TAKE_AND_RESET(sorter->spares, sorter->spares->next_spare));
    vec_deinit(&sorter->runs);
    *sorter = (struct sorter){0};
}
