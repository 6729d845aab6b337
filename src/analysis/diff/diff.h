/*
 * Two inputs side by side: the sums of each metric, by stacks in one frame table, and the durations
 * of each endpoint. An input may be closed as soon as it has been added.
 */
#pragma once

#include "analysis/durations.h"
#include "analysis/profile/profile.h"

enum diff_side {
    DIFF_OLD,
    DIFF_NEW,
    DIFF_SIDES
};

static inline enum diff_side other_side(enum diff_side side)
{
    return side == DIFF_OLD ? DIFF_NEW : DIFF_OLD;
}

/* What each input's amounts are divided by. */
enum diff_scale {
    SCALE_AUTO, /* the last of these that suits both */
    SCALE_SECOND,
    SCALE_RUN, /* by nothing */
    SCALE_REQUEST,
};

enum {
    MAX_DIFF_METRICS = 8
};

struct diff_input {
    int64_t duration;
    uint64_t request_count;
    bool is_whole_run; /* of a program, from its start to its exit */
};

struct diff_metric {
    const struct metric *metric; /* NULL for the paths of heaps */
    enum weight_unit unit;
    struct diff_samples {
        struct stack_sums sums; /* by stacks of the diff's frames, with their lines */
        struct tally total;
        enum coverage coverage;
        int64_t duration;
        bool is_approximate;
        bool is_of_malloc;
        const char *fault;
    } sides[DIFF_SIDES];
};

struct diff_endpoint {
    const char *name;
    duration_list durations[DIFF_SIDES]; /* sorted */
    uint64_t failed[DIFF_SIDES];
};

/* Zero-initialised, it is empty. */
struct diff {
    struct frame_table frames;
    struct diff_input inputs[DIFF_SIDES];
    struct diff_metric metrics[MAX_DIFF_METRICS];
    size_t metric_count;
    VEC(struct diff_endpoint) endpoints;
    struct interner endpoint_names;

    /* From diff_finish(). Each frame of a side has the frame that stands for it on both. */
    uint32_t *matches[DIFF_SIDES];
    enum diff_scale scale;
};

void diff_deinit(struct diff *diff);

/* Adds a tree that is made of no samples, as the only metric. */
MUST_USE struct error *diff_add_tree(struct diff *diff, enum diff_side side,
                                     const struct call_tree *tree);

/* Once both sides have been added. */
MUST_USE struct error *diff_finish(struct diff *diff, enum diff_scale scale);

/* Whether both sides tell of it, and one has samples. */
bool diff_can_compare(const struct diff_metric *metric);
bool diff_has_requests(const struct diff *diff);

/* The side's seconds or requests, or 1 for a run. */
double diff_exposure(const struct diff *diff, const struct diff_metric *metric,
                     enum diff_side side);

/* The scale, to follow an amount: " a second", " a request", or "". */
const char *diff_scale_suffix(const struct diff *diff);

typedef VEC(uint32_t) frame_list;

/* Replaces `frames` with a side's stack, in the frames that both sides share. */
MUST_USE struct error *diff_shared_stack(const struct diff *diff, enum diff_side side,
                                         uint32_t stack, frame_list *frames);

static inline uint32_t diff_shared_label(const struct diff *diff, enum diff_side side,
                                         uint32_t label)
{
    return label == NO_LABEL ? NO_LABEL : diff->matches[side][label];
}
