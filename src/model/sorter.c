#include "model/sorter.h"

enum {
    CHUNK_SIZE = 256 << 10
};

/* Events leave in about the order they came, so their memory is freed a chunk at a time. */
struct event_chunk {
    struct event_chunk *next_spare;
    size_t size;
    size_t used;
    size_t batches;
    _Alignas(uint64_t) uint8_t bytes[];
};

struct held_batch {
    struct held_batch *next; /* in its run */
    struct event_chunk *chunk;
    struct event *end;
    struct event events[]; /* and after them, what they point to */
};

struct sorted_run {
    int64_t time; /* of its first event */
    uint64_t number;
    const struct event *first;
    struct held_batch *batch; /* which has that event */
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
    if (sorter->filling && sorter->filling->batches == 0)
        retire_chunk(sorter, sorter->filling);
    *chunk = (struct event_chunk){.size = size};
    sorter->filling = chunk;
    sorter->held_bytes += size;
    return true;
}

static void forget(struct sorter *sorter, const struct held_batch *batch)
{
    struct event_chunk *chunk = batch->chunk;

    if (--chunk->batches > 0)
        return;
    if (chunk == sorter->filling)
        chunk->used = 0;
    else
        retire_chunk(sorter, chunk);
}

static struct held_batch *unused_part(struct event_chunk *chunk)
{
    return (void *)(chunk->bytes + chunk->used);
}

static size_t aligned(size_t size)
{
    return (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
}

struct event *sorter_room(struct sorter *sorter, size_t count, size_t bytes)
{
    size_t size = aligned(sizeof(struct held_batch) + count * sizeof(struct event) +
                          2 * sizeof(struct guid) + bytes);
    CLEANUP(error_cleanup) struct error *error = vec_reserve(&sorter->runs, sorter->runs.count + 1);
    bool fits = sorter->filling && size <= sorter->filling->size - sorter->filling->used;

    if (error || (!fits && !start_chunk(sorter, size)))
        return NULL;
    return unused_part(sorter->filling)->events;
}

static const void *append(uint8_t **end, const void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    *end += size;
    return memcpy(*end - size, bytes, size);
}

/* Takes the events in the room, and copies what they point to. */
static struct held_batch *hold(struct event_chunk *chunk, size_t count)
{
    struct held_batch *batch = unused_part(chunk);
    const struct event *first = batch->events, *last = first + count - 1;
    const uint8_t *original = first->payload;
    uint8_t *end = (uint8_t *)(last + 1);
    const struct guid *activity = append(&end, first->activity, sizeof(*activity));
    const struct guid *related = append(&end, first->related_activity, sizeof(*related));
    const uint8_t *copy = append(&end, original, (size_t)(last->payload - original) + last->size);

    *batch = (struct held_batch){.chunk = chunk, .end = batch->events + count};
    for (struct event *event = batch->events; copy && event <= last; event++)
        event->payload = copy + (event->payload - original);
    for (struct event *event = batch->events; (activity || related) && event <= last; event++) {
        event->activity = activity;
        event->related_activity = related;
    }
    chunk->used = aligned((size_t)(end - chunk->bytes));
    chunk->batches++;
    return batch;
}

static bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

/* There must be room for it. */
static void start_run(struct sorter *sorter, struct held_batch *batch)
{
    struct sorted_run run = {batch->events->time, sorter->started_runs++, batch->events, batch};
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

void sorter_add_batch(struct sorter *sorter, size_t count)
{
    struct held_batch *batch = hold(sorter->filling, count);
    int64_t time = batch->events->time;

    if (sorter->newest && sorter->newest->end[-1].time <= time)
        sorter->newest->next = batch;
    else
        start_run(sorter, batch);
    sorter->newest = batch;
    if (UNLIKELY(time < sorter->forced_time) && sorter->forced_time > 0)
        sorter->is_disordered = true;
    sorter->horizon = INT64_MIN;
}

struct error *sorter_add(struct sorter *sorter, const struct event *event, bool is_earliest)
{
    struct event *room;

    TRY_ALLOC(room = sorter_room(sorter, 1, event->size));
    *room = *event;
    sorter_add_batch(sorter, 1);
    if (is_earliest)
        sorter->horizon = event->time;
    return NULL;
}

/* The earliest run, if the turn of its first event has come or memory demands it. */
static const struct sorted_run *find_due_run(struct sorter *sorter)
{
    const struct sorted_run *run = sorter->runs.items;

    if (sorter->given)
        forget(sorter, TAKE(sorter->given));
    if (sorter_is_empty(sorter))
        return NULL;
    if (run->time > sorter->horizon) {
        if (sorter->held_bytes <= SORTER_LIMIT)
            return NULL;
        sorter->forced_time = run->time;
    }
    return run;
}

/* Gives up the earliest run's events before `end`, which is within its first batch. */
static void take_until(struct sorter *sorter, const struct event *end)
{
    struct sorted_run run = sorter->runs.items[0];

    run.first = end;
    if (end == run.batch->end) {
        sorter->given = run.batch;
        if (sorter->given == sorter->newest)
            sorter->newest = NULL;
        run.batch = run.batch->next;
        run.first = run.batch ? run.batch->events : NULL;
    }
    if (run.first)
        run.time = run.first->time;
    else
        run = sorter->runs.items[--sorter->runs.count];
    replace_earliest(sorter, run);
}

const struct event *sorter_take(struct sorter *sorter)
{
    const struct sorted_run *run = find_due_run(sorter);
    const struct event *event = run ? run->first : NULL;

    if (event)
        take_until(sorter, event + 1);
    return event;
}

bool sorter_take_span(struct sorter *sorter, struct event_span *span)
{
    const struct sorted_run *run = find_due_run(sorter);

    if (!run)
        return false;
    int64_t bound = sorter->horizon;
    for (size_t child = 1; child <= 2 && child < sorter->runs.count; child++)
        bound = MIN(bound, run[child].time);

    const struct event *end = run->first + 1;
    if (run->batch->end[-1].time < bound)
        end = run->batch->end;
    while (end < run->batch->end && end->time < bound)
        end++;
    *span = (struct event_span){run->first, end};
    take_until(sorter, end);
    return true;
}

void sorter_deinit(struct sorter *sorter)
{
    sorter_release(sorter);
    for (struct event_span span; sorter_take_span(sorter, &span);)
        continue;
    free(sorter->filling);
    while (sorter->spares)
        free(TAKE_AND_RESET(sorter->spares, sorter->spares->next_spare));
    vec_deinit(&sorter->runs);
    *sorter = (struct sorter){0};
}
