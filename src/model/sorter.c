#include "model/sorter.h"

enum {
    CHUNK_SIZE = 256 << 10,
    SHORTEST_SPAN = 8, /* fewer events are not worth giving where they lie */
    MERGED_EVENTS = 256,
    RANK_BITS = 5,
    MERGED_RUNS = 1 << RANK_BITS,
};

#define LONGEST_MERGE (UINT64_MAX >> (RANK_BITS + 1))

/* Events leave in about the order they came, so their memory is freed a chunk at a time. */
struct event_chunk {
    struct event_chunk *next_spare;
    size_t size;
    size_t used;
    size_t batches;
    _Alignas(uint64_t) uint8_t bytes[];
};

struct held_batch {
    struct held_batch *next; /* in its run, and later among those that were given */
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
static void add_run(struct sorter *sorter, struct sorted_run run)
{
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
        add_run(sorter, (struct sorted_run){time, sorter->started_runs++, batch->events, batch});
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

    while (sorter->given)
        forget(sorter, TAKE_AND_RESET(sorter->given, sorter->given->next));
    if (sorter_is_empty(sorter))
        return NULL;
    if (run->time > sorter->horizon) {
        if (sorter->held_bytes <= SORTER_LIMIT)
            return NULL;
        sorter->forced_time = run->time;
    }
    return run;
}

/* Gives up the run's events before `end`, which is in its first batch. False if none is left. */
static inline bool advance(struct sorter *sorter, struct sorted_run *run, const struct event *end)
{
    struct held_batch *batch = run->batch;

    run->first = end;
    if (UNLIKELY(end == batch->end)) {
        run->batch = TAKE_AND_RESET(batch->next, sorter->given);
        sorter->given = batch;
        if (batch == sorter->newest)
            sorter->newest = NULL;
        if (!run->batch)
            return false;
        run->first = run->batch->events;
    }
    run->time = run->first->time;
    return true;
}

static void remove_earliest(struct sorter *sorter)
{
    replace_earliest(sorter, sorter->runs.items[--sorter->runs.count]);
}

static void take_until(struct sorter *sorter, const struct event *end)
{
    struct sorted_run run = sorter->runs.items[0];

    if (advance(sorter, &run, end))
        replace_earliest(sorter, run);
    else
        remove_earliest(sorter);
}

/* One number that orders the events of runs which are ranked by their age. */
static uint64_t key_of(int64_t time, int64_t earliest, size_t rank)
{
    return MIN((uint64_t)time - (uint64_t)earliest, LONGEST_MERGE) << RANK_BITS | rank;
}

/* Moves the earliest due runs into `ranked`. No other has an event up to `last_key`. */
static size_t take_due_runs(struct sorter *sorter, struct sorted_run ranked[MERGED_RUNS],
                            uint64_t *last_key)
{
    const struct sorted_run *top = sorter->runs.items;
    int64_t earliest = top->time;
    size_t count = 0, rank = 0;

    while (count < MERGED_RUNS && !sorter_is_empty(sorter) && top->time <= sorter->horizon) {
        for (rank = count++; rank > 0 && ranked[rank - 1].number > top->number; rank--)
            ranked[rank] = ranked[rank - 1];
        ranked[rank] = *top;
        remove_earliest(sorter);
    }
    *last_key = count == MERGED_RUNS ? key_of(ranked[rank].time, earliest, rank)
                                     : key_of(sorter->horizon, earliest, MERGED_RUNS - 1);
    *last_key = MIN(*last_key, (LONGEST_MERGE << RANK_BITS) - 1);
    return count;
}

/*
 * Busy threads alternate in an order that no processor predicts. So their events are merged by a
 * tournament, in which nothing branches on which one is earlier, and are copied side by side.
 */
static struct event_span merge_due_runs(struct sorter *sorter)
{
    struct sorted_run runs[MERGED_RUNS];
    uint64_t winners[2 * MERGED_RUNS], last_key;
    int64_t earliest = sorter->runs.items->time;
    size_t count = take_due_runs(sorter, runs, &last_key), leaves = 1;
    struct event *next = sorter->merged, *end = next + MERGED_EVENTS;

    while (leaves < count)
        leaves *= 2;
    for (size_t rank = 0; rank < leaves; rank++)
        winners[leaves + rank] =
            rank < count ? key_of(runs[rank].time, earliest, rank) : UINT64_MAX;
    for (size_t at = leaves - 1; at > 0; at--)
        winners[at] = MIN(winners[2 * at], winners[2 * at + 1]);

    for (uint64_t key = winners[1]; key <= last_key && next < end;) {
        size_t rank = key % MERGED_RUNS;
        struct sorted_run *run = &runs[rank];
        __builtin_prefetch(run->first + 4);
        *next++ = *run->first;
        key = advance(sorter, run, run->first + 1) ? key_of(run->time, earliest, rank) : UINT64_MAX;
        for (size_t at = leaves + rank; at > 1; at /= 2) {
            winners[at] = key;
            key = MIN(key, winners[at ^ 1]);
        }
    }
    for (size_t rank = 0; rank < count; rank++) {
        if (runs[rank].batch)
            add_run(sorter, runs[rank]);
    }
    return (struct event_span){sorter->merged, next};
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
    if (end - run->first < SHORTEST_SPAN && bound < sorter->horizon &&
        run->time <= sorter->horizon &&
        (sorter->merged || (sorter->merged = malloc(MERGED_EVENTS * sizeof(struct event))))) {
        *span = merge_due_runs(sorter);
        return true;
    }
    *span = (struct event_span){run->first, end};
    take_until(sorter, end);
    return true;
}

void sorter_deinit(struct sorter *sorter)
{
    sorter_release(sorter);
    for (struct event_span span; sorter_take_span(sorter, &span);)
        continue;
    free(sorter->merged);
    free(sorter->filling);
    while (sorter->spares)
        free(TAKE_AND_RESET(sorter->spares, sorter->spares->next_spare));
    vec_deinit(&sorter->runs);
    *sorter = (struct sorter){0};
}
