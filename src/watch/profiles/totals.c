#include "watch/profiles/totals.h"

#include <math.h>

#include "analysis/profile/profile.h"

/* Twice what the agent has. */
enum {
    MAX_SLOTS = 1 << 18
};

struct followed_object {
    uint64_t weight; /* 0 if the slot is free */
    float count;
    uint32_t stack; /* a site, until it is named */
    uint32_t label;
    bool is_named;
    bool is_alive; /* it has survived a collection */
};

void totals_deinit(struct totals *totals)
{
    stack_sums_deinit(&totals->unnamed);
    stack_sums_deinit(&totals->named);
    vec_deinit(&totals->rounds);
    *totals = (struct totals){totals->sampling};
}

struct error *totals_add(struct totals *totals, const struct sample *sample)
{
    const struct tally tally = tally_of(sample);

    return stack_sums_add(&totals->unnamed, (struct stack_key){sample->site, sample->label}, &tally,
                          NULL);
}

static struct error *add_named(struct totals *totals, uint32_t stack, const struct tally *tally,
                               uint64_t round)
{
    uint32_t row;

    TRY(stack_sums_add(&totals->named, (struct stack_key){stack, NO_LABEL}, tally, &row));
    TRY(vec_extend_to(&totals->rounds, (size_t)row + 1));
    totals->rounds.items[row] = round;
    return NULL;
}

struct error *totals_name(struct totals *totals, struct window *window, struct frame_table *table)
{
    CLEANUP(stack_sums_deinit)
    struct stack_sums unnamed = TAKE_AND_RESET(totals->unnamed, (struct stack_sums){0});

    totals->round++;
    vec_for_each (sum, &unnamed.all) {
        uint32_t stack;
        TRY(window_name(window, totals->sampling, sum->key, table, &stack));
        TRY(add_named(totals, stack, &sum->tally, totals->round));
    }
    return NULL;
}

struct error *followed_add(struct followed_objects *followed, uint64_t slot,
                           const struct sample *sample)
{
    if (slot >= MAX_SLOTS)
        return NULL;
    TRY(vec_extend_to(&followed->slots, slot + 1));
    followed->slots.items[slot] =
        (struct followed_object){sample->weight, (float)sample->count, sample->site, sample->label};
    return NULL;
}

void followed_set_alive(struct followed_objects *followed, uint64_t slot, bool is_alive)
{
    if (slot < followed->slots.count && is_alive)
        followed->slots.items[slot].is_alive = true;
    else if (slot < followed->slots.count)
        followed->slots.items[slot] = (struct followed_object){0};
}

struct error *followed_name(struct followed_objects *followed, struct window *window,
                            struct frame_table *table)
{
    vec_for_each (object, &followed->slots) {
        if (object->weight > 0 && !TAKE_AND_RESET(object->is_named, true))
            TRY(window_name(window, SAMPLING_ALLOCATIONS,
                            (struct stack_key){object->stack, object->label}, table,
                            &object->stack));
    }
    return NULL;
}

void table_move_deinit(struct table_move *move)
{
    frame_table_deinit(&move->to);
    vec_deinit(&move->path);
    map_deinit(&move->frames);
}

static struct error *move_stack(struct table_move *move, uint32_t *id)
{
    struct frame_stack stack = frame_table_stack(move->from, *id);

    move->path.count = 0;
    for (size_t i = 0; i < stack.depth; i++) {
        uint32_t moved = (uint32_t)map_get(&move->frames, stack.frames[i], UINT32_MAX);
        if (moved == UINT32_MAX)
            TRY(frame_intern(&move->to, *frame_get(move->from, stack.frames[i]), &moved)
                    ?: map_put(&move->frames, stack.frames[i], moved));
        TRY(vec_push(&move->path, moved));
    }
    return frame_table_add_stack(&move->to, &(struct frame_stack){move->path.items, stack.depth},
                                 id);
}

/* A row of named sums, with what decides whether it is kept or served. */
struct ranked_row {
    uint32_t stack;
    uint64_t round;
    struct tally tally;
    uint64_t live_bytes;
    double live_objects;
};

typedef VEC(struct ranked_row) ranked_rows;

static int compare_rank(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;

    return COMPARE(b->round, a->round) ?: COMPARE(b->live_bytes, a->live_bytes)
           ?: COMPARE(b->tally.weight, a->tally.weight) ?: COMPARE(a->stack, b->stack);
}

struct error *totals_move(struct totals *totals, size_t limit, struct table_move *move)
{
    CLEANUP(vec_deinit) ranked_rows rows = {0};
    uint64_t round = totals->round;

    vec_for_each (sum, &totals->named.all)
        TRY(vec_push(&rows, (struct ranked_row){sum->key.stack, totals->rounds.items[rows.count],
                                                sum->tally}));
    bool has_forgotten = totals->has_forgotten || rows.count > limit;
    if (rows.count > limit) {
        vec_sort(&rows, compare_rank);
        rows.count = limit / 2;
    }
    totals_deinit(totals);
    totals->round = round;
    totals->has_forgotten = has_forgotten;
    vec_for_each (row, &rows)
        TRY(move_stack(move, &row->stack)
                ?: add_named(totals, row->stack, &row->tally, row->round));
    return NULL;
}

struct error *followed_move(struct followed_objects *followed, struct table_move *move)
{
    vec_for_each (object, &followed->slots) {
        if (object->weight > 0)
            TRY(move_stack(move, &object->stack));
    }
    return NULL;
}

static struct error *gather_rows(const struct totals *totals,
                                 const struct followed_objects *followed, ranked_rows *rows)
{
    CLEANUP(map_deinit) struct map by_stack = {0};
    struct ranked_row *row;

    vec_for_each (sum, &totals->named.all) {
        TRY(vec_entry(rows, &by_stack, sum->key.stack, &row));
        *row = (struct ranked_row){sum->key.stack, .tally = sum->tally};
    }
    for (size_t i = 0; followed && i < followed->slots.count; i++) {
        const struct followed_object *object = &followed->slots.items[i];
        if (!object->is_alive || object->weight == 0)
            continue;
        TRY(vec_entry(rows, &by_stack, object->stack, &row));
        row->stack = object->stack;
        row->live_bytes += object->weight;
        row->live_objects += object->count;
    }
    vec_sort(rows, compare_rank);
    return NULL;
}

struct error *totals_write(const struct totals *totals, const struct followed_objects *followed,
                           struct frame_table *table, struct export_subject subject,
                           struct outfile *file)
{
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(vec_deinit) VEC(struct alive) alive = {0};
    CLEANUP(vec_deinit) ranked_rows rows = {0};

    TRY(call_tree_init(&tree, table, sampling_metrics[totals->sampling]->unit));
    TRY(gather_rows(totals, followed, &rows));
    TRY(vec_push(&alive, (struct alive){0})); /* the root */
    vec_for_each (row, &rows) {
        uint32_t node = CALL_TREE_ROOT;
        TRY(row < rows.items + MAX_SERVED_STACKS
                ? call_tree_place(&tree, frame_table_stack(table, row->stack), NO_LABEL, &node)
                : call_tree_descend_label(&tree, &node, SMALL_LABEL));
        TRY(vec_extend_to(&alive, tree.nodes.count));
        call_tree_weigh(&tree, node, row->tally.weight, tally_count(&row->tally));
        alive.items[node].bytes += row->live_bytes;
        alive.items[node].objects += (uint64_t)fmin(round(row->live_objects), 0x1p53);
    }
    subject.tree = &tree;
    return pprof_write_scraped(&subject, followed ? alive.items : NULL, file)
               ?: outfile_flush(file);
}
