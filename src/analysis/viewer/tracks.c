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
    struct call_tree tree;
    size_t max_nodes; /* 0 until any were folded */
};

static void stacks_deinit(struct stacks *stacks)
{
    call_tree_deinit(&stacks->tree);
}

void tracks_deinit(struct tracks *tracks)
{
    interner_deinit(&tracks->all);
    time_grid_deinit(&tracks->grid);
}

static struct track track_at(const struct tracks *tracks, uint32_t row)
{
    return *(const struct track *)interner_get(&tracks->all, row);
}

struct error *tracks_add(struct tracks *tracks, struct track track, int64_t time, uint64_t weight)
{
    uint32_t row;

    TRY(intern(&tracks->all, &track, sizeof(track), &row));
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

/* Gives each track of a metric the node that `nodes` has for it, and merges those now alike. */
static struct error *move_tracks(struct tracks *tracks, const uint32_t *nodes)
{
    CLEANUP(interner_deinit)
    struct interner old = TAKE_AND_RESET(tracks->all, (struct interner){0});
    CLEANUP(free_pointer) uint32_t *rows = NULL;

    TRY_ALLOC(rows = calloc((size_t)interner_count(&old) + 1, sizeof(*rows)));
    for (uint32_t row = 0; row < interner_count(&old); row++) {
        struct track track = *(const struct track *)interner_get(&old, row);
        track.site = nodes[row];
        track.label = NO_LABEL;
        TRY(intern(&tracks->all, &track, sizeof(track), &rows[row]));
    }
    time_grid_renumber(&tracks->grid, rows);
    return NULL;
}

static struct error *name_stacks(struct tracks *tracks, struct trace *trace, struct call_tree *tree)
{
    CLEANUP(free_pointer) uint32_t *nodes = NULL;

    TRY_ALLOC(nodes = calloc((size_t)interner_count(&tracks->all) + 1, sizeof(*nodes)));
    for (uint32_t row = 0; row < interner_count(&tracks->all); row++) {
        struct track track = track_at(tracks, row);
        struct frame_stack stack;
        if (track.family != SERIES_METRIC)
            continue;
        TRY(metric_frames(metrics[track.member], trace, track.site, &stack));
        TRY(stack.depth > 0 ? call_tree_follow(tree, &nodes[row], stack)
                            : call_tree_descend_label(tree, &nodes[row], NO_STACK_LABEL));
        if (track.label != NO_LABEL)
            TRY(call_tree_descend(tree, &nodes[row], track.label));
    }
    return move_tracks(tracks, nodes);
}

static struct error *weigh_stacks(const struct tracks *tracks, struct call_tree *tree)
{
    CLEANUP(vec_deinit) VEC(double) totals = {0}; /* by metric */

    vec_for_each (cell, &tracks->grid.cells) {
        struct track track = track_at(tracks, cell->row);
        if (track.family != SERIES_METRIC)
            continue;
        TRY(vec_extend_to(&totals, (size_t)track.member + 1));
        totals.items[track.member] += (double)cell->weight;
    }
    vec_for_each (cell, &tracks->grid.cells) {
        struct track track = track_at(tracks, cell->row);
        if (track.family == SERIES_METRIC && track.member < totals.count && cell->weight > 0) {
            double share = (double)cell->weight / totals.items[track.member];
            call_tree_weigh(tree, track.site, (uint64_t)(share * WHOLE_METRIC), 0);
        }
    }
    return NULL;
}

static struct error *fold_stacks(struct tracks *tracks, struct stacks *stacks, size_t max_nodes)
{
    CLEANUP(call_tree_deinit)
    struct call_tree whole = TAKE_AND_RESET(stacks->tree, (struct call_tree){0});
    CLEANUP(free_pointer) uint32_t *places = NULL;
    CLEANUP(free_pointer) uint32_t *nodes = NULL;

    stacks->max_nodes = max_nodes;
    TRY(call_tree_init(&stacks->tree, whole.frames, whole.unit));
    TRY(call_tree_copy_heaviest(&whole, max_nodes, &stacks->tree, &places));
    TRY_ALLOC(nodes = calloc((size_t)interner_count(&tracks->all) + 1, sizeof(*nodes)));
    for (uint32_t row = 0; row < interner_count(&tracks->all); row++)
        nodes[row] = places[track_at(tracks, row).site];
    return move_tracks(tracks, nodes);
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
    static const char *const families[] = {"metric", "events", "paused", "allocated", "lost"};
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
        struct track track = track_at(tracks, row);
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
    CLEANUP(stacks_deinit) struct stacks stacks = {0};

    TRY(call_tree_init(&stacks.tree, trace->frames, WEIGHT_COUNT));
    TRY(name_stacks(tracks, trace, &stacks.tree));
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
