/*
 * Ranges hang in hash buckets by address. Buckets come in several sizes, and a range goes to the
 * smallest that is as large as itself, so it is in two at most. Each distinct range has a history
 * of its own: code that is replaced a million times makes no chain longer. Where code of ever
 * new sizes comes and goes, the bucket starts afresh, and its old chain serves for earlier times.
 */
#include "symbols/timeline.h"

#include "base/limits.h"

struct range {
    uint64_t first;
    uint64_t last;
    VEC(struct sighting) history;
    bool is_retired; /* a bucket has dropped it, so its history must not go on */
};

struct bucket_link {
    uint32_t range;
    uint32_t next;   /* like a bucket's head, an index plus one */
    uint32_t length; /* of the chain from here on */
};

struct former_chain {
    int64_t until;
    uint32_t head;
    uint32_t earlier; /* an index plus one */
};

static const unsigned level_shifts[] = {10, 14, 20, 32};

enum {
    LEVELS = ARRAY_SIZE(level_shifts),
    WIDEST_SEARCH = 1 << 20,
    LINKS_BETWEEN_REVIEWS = 1024,
};

void timeline_deinit(struct timeline *timeline)
{
    vec_for_each (range, &timeline->ranges)
        vec_deinit(&range->history);
    vec_deinit(&timeline->ranges);
    vec_deinit(&timeline->links);
    map_deinit(&timeline->buckets);
    vec_deinit(&timeline->former_chains);
    map_deinit(&timeline->pasts);
    vec_deinit(&timeline->reuses);
}

static uint64_t bucket_key(unsigned level, uint64_t number)
{
    return number * LEVELS + level;
}

/* Visits the ranges that overlap `first` to `last`, some of them twice. Set the first three. */
struct search {
    uint64_t first;
    uint64_t last;
    int64_t time; /* ranges that were vacant long before it, or came long after, may be missed */
    unsigned level;
    uint64_t buckets_done; /* of the level */
    uint32_t link;
    bool has_met_past; /* some bucket has dropped ranges */
};

static void enter_bucket(const struct timeline *timeline, struct search *search, uint64_t key)
{
    uint64_t past = map_get(&timeline->pasts, key, 0);

    search->link = (uint32_t)map_get(&timeline->buckets, key, 0);
    search->has_met_past |= past > 0;
    while (past && timeline->former_chains.items[past - 1].until > search->time) {
        search->link = timeline->former_chains.items[past - 1].head;
        past = timeline->former_chains.items[past - 1].earlier;
    }
}

static bool enter_next_bucket(const struct timeline *timeline, struct search *search)
{
    for (; search->level < LEVELS; search->level++, search->buckets_done = 0) {
        unsigned shift = level_shifts[search->level];
        uint64_t number = (search->first >> shift) + search->buckets_done++;
        if (timeline->used_levels >> search->level & 1 && number <= search->last >> shift) {
            enter_bucket(timeline, search, bucket_key(search->level, number));
            return true;
        }
    }
    return false;
}

static struct range *next_overlap(const struct timeline *timeline, struct search *search)
{
    do {
        while (search->link) {
            const struct bucket_link *link = &timeline->links.items[search->link - 1];
            struct range *range = &timeline->ranges.items[link->range];
            search->link = link->next;
            if (range->first <= search->last && search->first <= range->last)
                return range;
        }
    } while (enter_next_bucket(timeline, search));
    return NULL;
}

static uint32_t chain_length(const struct timeline *timeline, uint64_t head)
{
    return head ? timeline->links.items[head - 1].length : 0;
}

static struct error *prepend(struct timeline *timeline, uint64_t *head, uint32_t range)
{
    uint32_t length = chain_length(timeline, *head) + 1;

    TRY(check_limit(MAX_OVERLAPS, length));
    TRY(vec_push(&timeline->links, (struct bucket_link){range, (uint32_t)*head, length}));
    *head = timeline->links.count;
    return NULL;
}

static bool is_vacant(const struct range *range)
{
    return vec_last(&range->history)->kind == SIGHTING_LEFT;
}

static bool is_due_for_renewal(const struct timeline *timeline, uint64_t head)
{
    uint32_t length = chain_length(timeline, head);
    uint32_t vacant = 0;

    if (length == 0 || length % LINKS_BETWEEN_REVIEWS != 0)
        return false;
    for (uint64_t link = head; link; link = timeline->links.items[link - 1].next)
        vacant += is_vacant(&timeline->ranges.items[timeline->links.items[link - 1].range]);
    return vacant >= length / 2;
}

/* Replaces the bucket's chain with one of the ranges that are still occupied. */
static struct error *renew_chain(struct timeline *timeline, uint64_t key, uint64_t *head,
                                 int64_t time)
{
    struct former_chain former = {time, (uint32_t)TAKE_AND_RESET(*head, 0),
                                  (uint32_t)map_get(&timeline->pasts, key, 0)};

    TRY(vec_push(&timeline->former_chains, former));
    TRY(map_put(&timeline->pasts, key, timeline->former_chains.count));
    for (uint32_t link = former.head; link; link = timeline->links.items[link - 1].next) {
        uint32_t index = timeline->links.items[link - 1].range;
        struct range *range = &timeline->ranges.items[index];
        range->is_retired = is_vacant(range);
        if (!range->is_retired)
            TRY(prepend(timeline, head, index));
    }
    return NULL;
}

static struct error *add_range(struct timeline *timeline, uint64_t first, uint64_t last,
                               int64_t time)
{
    uint32_t index = (uint32_t)timeline->ranges.count;
    unsigned level = 0;

    while ((last - first) >> level_shifts[level])
        level++;
    timeline->used_levels |= 1U << level;
    TRY(vec_push(&timeline->ranges, (struct range){first, last}));
    for (uint64_t number = first >> level_shifts[level]; number <= last >> level_shifts[level];
         number++) {
        uint64_t key = bucket_key(level, number), *head;
        TRY_ALLOC(head = map_entry(&timeline->buckets, key));
        if (is_due_for_renewal(timeline, *head))
            TRY(renew_chain(timeline, key, head, time));
        TRY(prepend(timeline, head, index));
    }
    return NULL;
}

static struct error *note_reuse(struct timeline *timeline, uint64_t first, uint64_t last,
                                int64_t time)
{
    timeline->first_reused = timeline->reuses.count ? MIN(timeline->first_reused, first) : first;
    timeline->last_reused = MAX(timeline->last_reused, last);
    return vec_push(&timeline->reuses, time);
}

struct error *timeline_add(struct timeline *timeline, uint64_t start, uint32_t size,
                           struct sighting sighting)
{
    uint64_t last = start + size - 1;
    struct search search = {start, start + MIN(size, WIDEST_SEARCH) - 1, INT64_MAX};
    bool is_reuse = sighting.kind == SIGHTING_LEFT || size > WIDEST_SEARCH;
    struct range *same = NULL;

    if (size == 0 || last < start)
        return NULL;
    for (struct range *range; (range = next_overlap(timeline, &search));) {
        const struct sighting *latest = vec_last(&range->history);
        is_reuse |= latest->kind == SIGHTING_LEFT || latest->occupant != sighting.occupant;
        if (range->first == start && range->last == last && !range->is_retired)
            same = range;
    }
    if (is_reuse || search.has_met_past)
        TRY(note_reuse(timeline, start, last, sighting.time));
    if (!same) {
        TRY(add_range(timeline, start, last, sighting.time));
        same = vec_last(&timeline->ranges);
    }
    return vec_push(&same->history, sighting);
}

/* How many items are not later than `time`. Each begins with its own, and they are in order. */
static size_t count_until(const void *items, size_t count, size_t item_size, int64_t time)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const int64_t *)((const char *)items + middle * item_size) <= time)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

size_t timeline_epoch(const struct timeline *timeline, int64_t time)
{
    size_t count = timeline->reuses.count;

    if (LIKELY(count == 0 || time >= timeline->reuses.items[count - 1]))
        return count;
    return count_until(timeline->reuses.items, count, sizeof(int64_t), time);
}

/* Within one tick of the clock, the old occupant leaves before the new one arrives. */
static bool precedes(const struct sighting *a, const struct sighting *b)
{
    return a->time != b->time ? a->time < b->time : a->kind > b->kind;
}

static uint32_t occupant_between(const struct sighting *before, const struct sighting *after)
{
    /* A rundown comes last, and code can run a moment before its arrival is announced. */
    if (!before || before->kind == SIGHTING_LEFT)
        return after ? after->occupant : NO_OCCUPANT;
    /* Another came unannounced, and nothing says when. */
    if (after && after->kind != SIGHTING_ARRIVED && after->occupant != before->occupant)
        return NO_OCCUPANT;
    return before->occupant;
}

uint32_t timeline_find(const struct timeline *timeline, uint64_t address, int64_t time)
{
    struct search search = {address, address, time};
    const struct sighting *before = NULL;
    const struct sighting *after = NULL;

    for (const struct range *range; (range = next_overlap(timeline, &search));) {
        const struct sighting *history = range->history.items;
        size_t past = count_until(history, range->history.count, sizeof(*history), time);
        if (past > 0 && (!before || precedes(before, &history[past - 1])))
            before = &history[past - 1];
        if (past < range->history.count && (!after || precedes(&history[past], after)))
            after = &history[past];
    }
    return occupant_between(before, after);
}

uint64_t timeline_last_start(const struct timeline *timeline, uint64_t first, uint64_t last)
{
    struct search search = {first, last, INT64_MAX};
    uint64_t start = 0;

    for (const struct range *range; (range = next_overlap(timeline, &search));)
        start = MAX(start, range->first);
    return start;
}
