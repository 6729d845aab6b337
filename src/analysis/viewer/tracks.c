#include "analysis/viewer/tracks.h"

#include "analysis/profile/metric.h"
#include "analysis/viewer/tree_tables.h"

enum {
    MAX_NODES = 120000,
    /* Slices are widened down to the first, then stacks folded down to the second. */
    ENOUGH_SLICES = 400,
    ENOUGH_NODES = 1000,
};

/* What each metric weighs in all when stacks are ranked, so that none crowds out another. */
#define WHOLE_METRIC 1e12

/* From here on, a track's `site` is a node of this tree, and it has no label. */
struct stacks {
    struct trace *trace;
    struct call_tree tree;
    size_t max_nodes; /* 0 until any were folded */
};

static void stacks_deinit(struct stacks *stacks)
{
    call_tree_deinit(&stacks->tree);
}

void tracks_deinit(struct tracks *tracks)
{
    stack_sums_deinit(&tracks->sums);
    time_grid_deinit(&tracks->grid);
}

static struct stack_key key_of(struct track track)
{
    return (struct stack_key){track.site, track.label, {track.family, track.member, track.lane}};
}

static struct track track_of(struct stack_key key)
{
    return (struct track){key.groups[0], key.groups[1], key.groups[2], key.stack, key.label};
}

struct error *tracks_add(struct tracks *tracks, struct track track, int64_t time, uint64_t weight)
{
    struct tally tally = tally_of_weight(weight);
    uint32_t row;

    TRY(stack_sums_add(&tracks->sums, key_of(track), &tally, &row));
    return time_grid_add(&tracks->grid, row, time, weight);
}

struct error *tracks_spread(struct tracks *tracks, struct track track, struct period period,
                            uint64_t weight)
{
    for (int64_t time = period.start;;) {
        int64_t width = time_grid_width(&tracks->grid);
        int64_t next = time - (time % width + width) % width + width;
        if (next >= period.end)
            return tracks_add(tracks, track, time, weight);

        double fraction = (double)(next - time) / (double)(period.end - time);
        uint64_t part = (uint64_t)((double)MIN(weight, INT64_MAX) * fraction);
        TRY(tracks_add(tracks, track, time, part));
        weight -= part;
        time = next;
    }
}

/* Gives each track a new key, and merges those that are then alike. */
static struct error *move_tracks(struct tracks *tracks, stack_rekeyer *rekey, void *context)
{
    CLEANUP(stack_sums_deinit)
    struct stack_sums old = TAKE_AND_RESET(tracks->sums, (struct stack_sums){0});
    CLEANUP(free_pointer) uint32_t *rows = NULL;

    TRY_ALLOC(rows = calloc(old.all.count + 1, sizeof(*rows)));
    TRY(stack_sums_regroup(&old, rekey, context, &tracks->sums, rows));
    time_grid_renumber(&tracks->grid, rows);
    return NULL;
}

static struct error *name_stack(void *context, struct stack_key *key)
{
    struct stacks *stacks = context;
    struct track track = track_of(*key);
    struct frame_stack stack;

    key->stack = CALL_TREE_ROOT;
    key->label = NO_LABEL;
    if (track.family != SERIES_METRIC)
        return NULL;
    TRY(metric_frames(metrics[track.member], stacks->trace, track.site, &stack));
    TRY(call_tree_place(&stacks->tree, stack, NO_LABEL, &key->stack));
    return track.label == NO_LABEL ? NULL
                                   : call_tree_descend(&stacks->tree, &key->stack, track.label);
}

static struct error *weigh_stacks(const struct tracks *tracks, struct call_tree *tree)
{
    CLEANUP(vec_deinit) VEC(double) totals = {0}; /* by metric */

    vec_for_each (sum, &tracks->sums.all) {
        struct track track = track_of(sum->key);
        if (track.family != SERIES_METRIC)
            continue;
        TRY(vec_extend_to(&totals, (size_t)track.member + 1));
        totals.items[track.member] += (double)sum->tally.weight;
    }
    vec_for_each (sum, &tracks->sums.all) {
        struct track track = track_of(sum->key);
        if (track.family == SERIES_METRIC && track.member < totals.count && sum->tally.weight > 0) {
            double share = (double)sum->tally.weight / totals.items[track.member];
            call_tree_weigh(tree, track.site, (uint64_t)(share * WHOLE_METRIC), 0);
        }
    }
    return NULL;
}

static struct error *move_to_place(void *context, struct stack_key *key)
{
    const uint32_t *places = context;

    key->stack = places[key->stack];
    return NULL;
}

static struct error *fold_stacks(struct tracks *tracks, struct stacks *stacks, size_t max_nodes)
{
    CLEANUP(call_tree_deinit)
    struct call_tree whole = TAKE_AND_RESET(stacks->tree, (struct call_tree){0});
    CLEANUP(free_pointer) uint32_t *places = NULL;

    stacks->max_nodes = max_nodes;
    TRY(call_tree_init(&stacks->tree, whole.frames, whole.unit));
    TRY(call_tree_copy_heaviest(&whole, max_nodes, &stacks->tree, &places));
    return move_tracks(tracks, move_to_place, places);
}

static struct error *shrink(struct tracks *tracks, struct stacks *stacks, size_t max_cells)
{
    struct time_grid *grid = &tracks->grid;

    TRY(weigh_stacks(tracks, &stacks->tree));
    if (stacks->tree.nodes.count > MAX_NODES)
        TRY(fold_stacks(tracks, stacks, MAX_NODES));
    while (grid->cells.count > max_cells && time_grid_slices(grid) > 2) {
        size_t nodes = stacks->max_nodes ?: stacks->tree.nodes.count;
        if (time_grid_slices(grid) <= ENOUGH_SLICES && nodes > ENOUGH_NODES)
            TRY(fold_stacks(tracks, stacks, nodes * 2 / 3));
        else
            time_grid_widen(grid, 1);
    }
    /* These weights served only to rank the nodes. */
    vec_for_each (node, &stacks->tree.nodes)
        node->self = 0;
    return NULL;
}

static struct error *write_tracks(const struct tracks *tracks, struct table *table)
{
    static const char *const families[] = {"metric",    "events", "paused",
                                           "allocated", "lost",   "busy"};
    static const struct column columns[] = {
        {"family", COLUMN_TEXT}, {"member", COLUMN_ID},   {"lane", COLUMN_ID},
        {"stack", COLUMN_ID},    {"cells", COLUMN_COUNT},
    };
    static const struct table_spec spec = {"tracks", "tracks", TABLE_COLUMNS(columns)};
    const struct time_grid *grid = &tracks->grid;

    TRY(table_begin(table, &spec));
    for (size_t first = 0, end = 0; first < grid->cells.count; first = end) {
        uint32_t row = grid->cells.items[first].row;
        while (end < grid->cells.count && grid->cells.items[end].row == row)
            end++;
        struct track track = track_of(tracks->sums.all.items[row].key);
        struct value cells[] = {value_text(families[track.family]), value_uint(track.member),
                                value_uint(track.lane), value_uint(track.site),
                                value_uint(end - first)};
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

/* A cell's gap is from its track's cell before, or else from the first slice of all. */
static struct error *write_cells(const struct time_grid *grid, struct table *table)
{
    static const struct column columns[] = {{"gap", COLUMN_COUNT}, {"weight", COLUMN_COUNT}};
    static const struct table_spec spec = {"cells", "cells", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (cell, &grid->cells) {
        bool follows = cell > grid->cells.items && cell[-1].row == cell->row;
        struct value cells[] = {
            value_int(cell->slice - (follows ? cell[-1].slice : grid->first_slice)),
            cell->weight < UINT64_C(1) << 53 ? value_uint(cell->weight)
                                             : value_real((double)cell->weight),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *tracks_write(struct tracks *tracks, struct trace *trace, size_t max_cells,
                           struct observer *observer, struct table *table)
{
    CLEANUP(stacks_deinit) struct stacks stacks = {trace};

    TRY(call_tree_init(&stacks.tree, trace->frames, WEIGHT_COUNT));
    TRY(move_tracks(tracks, name_stack, &stacks));
    TRY(shrink(tracks, &stacks, max_cells));
    if (stacks.max_nodes > 0)
        notify(observer, NOTICE_INFO,
               "The flame graphs have the %s heaviest frames. The rest are summed under their "
               "callers, as " SMALL_LABEL ".",
               human_count(stacks.max_nodes).text);
    TRY(call_tree_tabulate(&stacks.tree, "stacks", table));
    TRY(write_tracks(tracks, table));
    return write_cells(&tracks->grid, table);
}
