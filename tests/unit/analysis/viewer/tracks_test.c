#include "support/test.h"

#include "analysis/profile/metric.h"
#include "analysis/viewer/tracks.h"

enum {
    LABELS = 30000,
    MAX_CELLS = 5000,
    HEAVY = 1000000
};

/* A trace without stacks, and a table that adds up what is written of it. */
struct bench {
    struct table table;
    struct catalog catalog;
    struct frame_table frames;
    struct trace trace;
    struct tracks tracks;
    uint64_t weight;
    size_t cells;
    bool has_heavy;
    bool has_smaller;
};

static void bench_deinit(struct bench *bench)
{
    tracks_deinit(&bench->tracks);
    symbolizer_destroy(bench->trace.symbolizer);
    frame_table_deinit(&bench->frames);
    catalog_deinit(&bench->catalog);
}

static struct error *on_edge(struct table *table)
{
    (void)table;
    return NULL;
}

static struct error *on_row(struct table *table, const struct value *cells)
{
    struct bench *bench = CONTAINER_OF(table, struct bench, table);

    if (strcmp(table->spec->name, "cells") == 0) {
        bench->weight += cells[1].uint;
        bench->cells++;
    }
    bench->has_heavy |= strcmp(value_as_text(cells), "heavy") == 0;
    bench->has_smaller |= strcmp(value_as_text(cells), SMALL_LABEL) == 0;
    return NULL;
}

static void add(struct bench *bench, const char *label, int64_t time, uint64_t weight)
{
    struct event event = {.type = &events_lost};
    struct track track = {SERIES_METRIC};

    assert_ok(catalog_intern_process(&bench->catalog, 0, 1, &event.process));
    assert_ok(symbolizer_site(bench->trace.symbolizer, &event, &track.site));
    assert_ok(frame_intern(&bench->frames, (struct frame){label}, &track.label));
    assert_ok(tracks_add(&bench->tracks, track, time, weight));
}

TEST(light_stacks_give_way_before_ranges_do)
{
    CLEANUP(bench_deinit) struct bench bench = {{on_edge, on_row, on_edge}};

    bench.trace.frames = &bench.frames;
    assert_ok(symbolizer_create(&bench.catalog, &bench.frames, NULL, &bench.trace.symbolizer));
    for (int64_t i = 0; i < LABELS; i++)
        add(&bench, human_count((uint64_t)i).text, i * MILLISECOND, 1);
    add(&bench, "heavy", 0, HEAVY);
    assert_ok(tracks_spread(&bench.tracks, (struct track){SERIES_PAUSED},
                            (struct period){-SECOND, SECOND}, 777));

    assert_ok(tracks_write(&bench.tracks, &bench.trace, MAX_CELLS, NULL, &bench.table));
    assert_int_equal(bench.weight, LABELS + HEAVY + 777);
    assert_in_range(bench.cells, 1, MAX_CELLS);
    assert_in_range(time_grid_slices(&bench.tracks.grid), 200, MAX_SLICES);
    assert_true(bench.has_heavy && bench.has_smaller);
}

RUN_TESTS(cmocka_unit_test(light_stacks_give_way_before_ranges_do))
