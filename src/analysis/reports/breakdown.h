/*
 * Weighted stacks with a few names each, and tables that sum them. A table is declared as its
 * columns, and has a row for each distinct combination of the names and stacks among them.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/reports/report.h"

enum figure {
    /* Rows differ in these. */
    FIGURE_LABEL,
    FIGURE_MESSAGE,
    FIGURE_CATCHER,
    FIGURE_LEAF,
    FIGURE_CULPRIT, /* the innermost method of the application's own */
    FIGURE_STACK,
    /* And sum these. */
    FIGURE_WEIGHT,
    FIGURE_SHARE,
    FIGURE_COUNT,
    FIGURE_SAMPLES,
    FIGURE_MEAN,
    FIGURE_HEAVIEST,
    FIGURE_IS_APPROXIMATE,
    FIGURE_LIVE_WEIGHT,
    FIGURE_LIVE_AGE,
};

struct group {
    struct group_key {
        const char *names[FIGURE_STACK]; /* equal names must be the same pointer; NULL for none */
        struct frame_stack stack;
    } key;
    struct tally tally;
    struct tally live; /* what is left of it */
    uint32_t site;     /* whose outer frames the stack is, if there is one */
};

/* Zero-initialised, it is empty. */
struct breakdown {
    VEC(struct group) groups;
    struct interner stacks;
    struct tally total;
    bool is_approximate;
    bool knows_live;
};

enum {
    MAX_VIEW_COLUMNS = 10
};

struct view {
    const char *rows; /* what a row is, in the plural */
    struct view_column {
        enum figure figure;
        struct column column;
    } columns[MAX_VIEW_COLUMNS]; /* up to the first without a name */
};

void breakdown_deinit(struct breakdown *breakdown);

/* Copies the stack, and takes the culprit and any missing leaf from it. The other names are
 * borrowed. */
MUST_USE struct error *breakdown_add(struct breakdown *breakdown, const struct report *report,
                                     struct group group);

/* Adds the profile's entries that have all of the traits. Live bytes go to `live`. */
MUST_USE struct error *breakdown_add_profile(struct breakdown *breakdown,
                                             const struct report *report,
                                             const struct profile *profile, unsigned traits);

/* The heaviest of the groups that have this name, and share it. Zeroes if there are none. */
MUST_USE struct error *breakdown_heaviest(const struct breakdown *breakdown, enum figure name,
                                          struct group *heaviest);

/* Writes the report's table, with the heaviest rows first. */
MUST_USE struct error *breakdown_write(const struct breakdown *breakdown, struct report *report,
                                       const struct view *view, struct table *table);

/* Writes a further one for people, of `top` rows. One of stacks is left out if there are none. */
MUST_USE struct error *breakdown_append(const struct breakdown *breakdown, struct report *report,
                                        const char *title, const struct view *view, size_t top,
                                        struct table *table);
