/*
 * A collection finds what was allocated since the one before it. But a background collection frees
 * garbage while the program runs, some of which no collection has found yet. That is made up for by
 * allocation ticks, or else by the budget of generation 0, whose end starts the next collection.
 */
#include "analysis/gc_allocation.h"

enum {
    BUDGET_TOLERANCE = 20 /* one part in this many */
};

/* From one blocking or foreground collection to the next. */
struct budget_period {
    uint64_t budget; /* 0 if unknown */
    uint64_t found;  /* of small objects */
    bool is_swept;
    bool is_ticked;
};

struct allocating_process {
    const struct collection *previous;
    const struct collection *sweeping;
    struct nursery left;
    struct budget_period period;
    /* Over the periods without a sweep. Several heaps need not all use theirs up. */
    uint64_t budgets;
    uint64_t budget_errors;
};

/* A period whose garbage was swept, and what it lacks of its budget. */
struct shortfall {
    struct collection *collection;
    uint64_t bytes;
};

typedef VEC(struct shortfall) shortfall_list;

/* Takes in the end of a background collection. Gives by how much the large heaps grew unseen. */
static uint64_t end_sweep(struct allocating_process *process)
{
    const struct collection *sweeping = TAKE(process->sweeping);
    struct nursery *left = &process->left;
    uint64_t growth = excess(sweeping->after.large_with_gaps, left->large_with_gaps);

    left->large = sweeping->after.large;
    left->large_with_gaps = sweeping->after.large_with_gaps;
    if (sweeping == process->previous)
        left->small = sweeping->after.small;
    return growth;
}

/* From .NET 10 on, a background collection's size before has all that came until its sweep. */
static void note_what_is_left(struct allocating_process *process,
                              const struct collection *collection)
{
    bool is_background = collection->kind == COLLECTION_BACKGROUND;
    struct nursery left = collection->before;

    if (process->sweeping) {
        left.large = MAX(left.large, process->left.large);
        left.large_with_gaps = MAX(left.large_with_gaps, process->left.large_with_gaps);
    }
    if (is_background)
        process->sweeping = collection->has_history ? collection : NULL;
    else if (collection->generation == OLDEST_GENERATION)
        left = collection->after;
    else
        left.small = collection->after.small;
    process->left = left;
    process->previous = collection;
}

static void measure(struct allocating_process *process, struct collection *collection)
{
    const struct collection *previous = process->previous, *sweeping = process->sweeping;
    struct budget_period *period = &process->period;
    uint64_t growth = 0;

    if (sweeping && sweeping->has_ended && sweeping->period.end <= collection->period.start)
        growth = end_sweep(process);
    if (!previous || !previous->has_history || previous->number + 1 != collection->number) {
        period->budget = 0;
        return;
    }
    uint64_t small = excess(collection->before.small, process->left.small);
    collection->has_allocated = collection->has_history;
    collection->allocated = small + growth + excess(collection->before.large, process->left.large);
    collection->allocated_in = elapsed(previous->period.start, collection->period.start);
    period->found += small;
    period->is_swept |= sweeping != NULL;
    if ((sweeping || collection->kind == COLLECTION_BACKGROUND) && collection->ticked > 0) {
        collection->allocated = collection->ticked;
        period->is_ticked = true;
    }
}

static struct error *end_period(struct allocating_process *process, struct collection *collection,
                                shortfall_list *shortfalls)
{
    struct budget_period period = process->period;

    process->period = (struct budget_period){collection->budget};
    collection->is_allocated_low = period.is_swept && !period.is_ticked;
    if (period.budget == 0 || !collection->has_allocated ||
        strcmp(collection->reason, "AllocSmall") != 0)
        return NULL;
    if (collection->is_allocated_low)
        return vec_push(shortfalls,
                        (struct shortfall){collection, excess(period.budget, period.found)});
    if (!period.is_swept) {
        process->budgets += period.budget;
        process->budget_errors +=
            MAX(period.budget, period.found) - MIN(period.budget, period.found);
    }
    return NULL;
}

struct error *collections_find_allocated(struct collections *collections)
{
    CLEANUP(vec_deinit) VEC(struct allocating_process) processes = {0};
    CLEANUP(vec_deinit) shortfall_list shortfalls = {0};

    vec_for_each (collection, &collections->all) {
        TRY(vec_extend_to(&processes, (size_t)collection->process + 1));
        struct allocating_process *process = &processes.items[collection->process];
        measure(process, collection);
        note_what_is_left(process, collection);
        if (collection->kind != COLLECTION_BACKGROUND)
            TRY(end_period(process, collection, &shortfalls));
    }
    vec_for_each (shortfall, &shortfalls) {
        const struct allocating_process *process = &processes.items[shortfall->collection->process];
        if (process->budget_errors < process->budgets / BUDGET_TOLERANCE) {
            shortfall->collection->allocated += shortfall->bytes;
            shortfall->collection->is_allocated_low = false;
        }
    }
    return NULL;
}
