/* Who holds the most? The dominator tree as rows, each object's biggest children first. */
#pragma once

#include "analysis/heap/dominators.h"
#include "model/table.h"

struct holders_options {
    uint32_t top;         /* the place to open: WHOLE_HEAP, or that of the first row */
    uint32_t levels;      /* how many to show below it */
    uint32_t breadth;     /* how many rows an outline gives the first of those levels */
    bool omits_top;       /* in a list: begin with the objects below it */
    bool has_short_names; /* in an outline, where lines are of limited width */
};

/* A row for every object. */
MUST_USE struct error *holders_list(const struct dominator_tree *tree, const struct root_set *roots,
                                    struct holders_options options, struct table *table);

/*
 * What fits a screen: the objects that retain a hundredth or more, the smaller ones summed by type,
 * and a list or tree of like objects as one row.
 */
MUST_USE struct error *holders_outline(const struct dominator_tree *tree,
                                       const struct root_set *roots, struct holders_options options,
                                       struct table *table);
