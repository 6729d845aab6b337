/* What is kept of samples once their window has named them: sums by stack, and live objects. */
#pragma once

#include "output/export/export.h"
#include "watch/profiles/window.h"

/* Pyroscope takes 16,000 in a profile. */
enum {
    MAX_KEPT_STACKS = 8192,
    MAX_SERVED_STACKS = 15000,
};

/* Set `sampling`, and leave the rest zero. */
struct totals {
    enum sampling sampling;
    struct stack_sums unnamed; /* by the open window's sites */
    struct stack_sums named;
    VEC(uint64_t) rounds; /* by row of `named`: the naming in which it last grew */
    uint64_t round;
    bool has_forgotten;
};

/* Leaves it empty, and of further use. */
void totals_deinit(struct totals *totals);

MUST_USE struct error *totals_add(struct totals *totals, const struct sample *sample);
MUST_USE struct error *totals_name(struct totals *totals, struct window *window,
                                   struct frame_table *table);

/* The sampled objects that the agent follows, by its slots. Zero-initialised, it is empty. */
struct followed_objects {
    VEC(struct followed_object) slots;
};

MUST_USE struct error *followed_add(struct followed_objects *followed, uint64_t slot,
                                    const struct sample *sample);
void followed_set_alive(struct followed_objects *followed, uint64_t slot, bool is_alive);
MUST_USE struct error *followed_name(struct followed_objects *followed, struct window *window,
                                     struct frame_table *table);

/* Moves the stacks that are still in use to a new table. Set `from`, and leave the rest zero. */
struct table_move {
    const struct frame_table *from;
    struct frame_table to;
    struct map frames; /* from the old ids to the new */
    VEC(uint32_t) path;
};

void table_move_deinit(struct table_move *move);

/* Of more than `limit` stacks, it keeps the half of that which grew last. All must be named. */
MUST_USE struct error *totals_move(struct totals *totals, size_t limit, struct table_move *move);
MUST_USE struct error *followed_move(struct followed_objects *followed, struct table_move *move);

/* As pprof. `subject` lacks only its tree, and `followed` is NULL but for allocations. */
MUST_USE struct error *totals_write(const struct totals *totals,
                                    const struct followed_objects *followed,
                                    struct frame_table *table, struct export_subject subject,
                                    struct outfile *file);
