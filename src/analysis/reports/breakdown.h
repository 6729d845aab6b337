/* Named stacks with a few names each, to be summed by any of those. See breakdown_table.h. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/reports/report.h"

enum figure {
    /* Rows differ in these. */
    FIGURE_LABEL,
    FIGURE_MESSAGE,
    FIGURE_CATCHER,
    FIGURE_LEAF,
    FIGURE_CULPRIT, /* the user's method that is to blame, if any */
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

#define FIGURE_BIT(figure) (1U << (figure))

struct group {
    struct group_key {
        const char *names[FIGURE_STACK]; /* equal names must be the same pointer; NULL for none */
        struct frame_stack stack;
        size_t stack_number; /* its id in the frame table, plus one; 0 for none */
    } key;
    struct tally tally;
    struct tally live; /* what is left of it */
    uint32_t site;     /* whose outer frames the stack is, if there is one */
};

typedef VEC(struct group) group_list;

/* What is left of its key when only these figures count. */
struct group_key group_key_by(const struct group *group, unsigned figures);

/* Zero-initialised, it is empty. */
struct breakdown {
    group_list groups;
    struct tally total;
    bool has_stacks;
    bool is_approximate;
    bool knows_live;
    bool is_of_malloc; /* whose blocks have no age */
};

void breakdown_deinit(struct breakdown *breakdown);

/* Copies the stack, and takes the culprit and any missing leaf from it. It borrows other names. */
MUST_USE struct error *breakdown_add(struct breakdown *breakdown, const struct report *report,
                                     struct group group);

/* Adds the profile's entries that have all of the traits. Live bytes go to `live`. */
MUST_USE struct error *breakdown_add_profile(struct breakdown *breakdown,
                                             const struct report *report,
                                             const struct profile *profile, unsigned traits);

/* Adds a group of another breakdown, which must outlive this one. */
MUST_USE struct error *breakdown_borrow(struct breakdown *breakdown, const struct group *group);

/* Has `picked` borrow the groups whose label is this text. */
MUST_USE struct error *breakdown_pick(const struct breakdown *breakdown, const char *label,
                                      struct breakdown *picked);

/* Sums the groups that agree in the figures, and puts the heaviest sums first. */
MUST_USE struct error *breakdown_sum(const struct breakdown *breakdown, unsigned figures,
                                     group_list *sums);

/* The heaviest of the groups that have this name, and share it. Zeroes if there are none. */
MUST_USE struct error *breakdown_heaviest(const struct breakdown *breakdown, enum figure name,
                                          struct group *heaviest);
