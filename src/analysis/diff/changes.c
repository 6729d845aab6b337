#include "analysis/diff/changes.h"

#include <math.h>

#include "analysis/blame.h"
#include "base/file.h"
#include "base/match.h"

/* Time differs more between runs than bytes and counts do, however many samples there are. */
#define USUAL_THRESHOLD 0.10
#define THRESHOLD_OF_TIME 0.25
#define SMALLEST_SHARE_OF_TIME 0.02
#define SMALLEST_SHARE_OF_WAITING 0.01 /* for locks, of the recording's duration */
#define FEWEST_BYTES (100.0 * KB)

/* The runtime's samples of threads come in runs, and its ticks fall into step with a loop. */
#define VARIANCE_OF_APPROXIMATE 2

/* What may be left of a caller's change, when that of its callees is set against it. */
#define REST_OF_MOVE 0.25

/* What is summed for each row besides its total. */
enum detail {
    DETAIL_LINE,
    DETAIL_CAUSE,
    DETAIL_CALLER,
    DETAIL_LABEL,
    DETAIL_LIBRARY,
    DETAIL_CAUSE_IN_LIBRARY, /* which is the third group */
    DETAIL_COUNT
};

struct builder {
    struct diff *diff;
    const struct diff_metric *metric;
    enum diff_grouping by;
    struct changes *changes;
    struct stack_sums rows;    /* by what they show: a stack with its label, or only a frame */
    struct stack_sums details; /* by row, frame, side and detail */
    frame_list stack;
    struct buffer text;
};

static void builder_deinit(struct builder *builder)
{
    stack_sums_deinit(&builder->rows);
    stack_sums_deinit(&builder->details);
    vec_deinit(&builder->stack);
    buffer_deinit(&builder->text);
}

void changes_deinit(struct changes *changes)
{
    vec_deinit(&changes->all);
}

/* Every native stack of an allocation begins in the same function of the runtime. */
static size_t find_leaf(const struct builder *builder, struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth && builder->metric->unit != WEIGHT_NANOSECONDS; i++) {
        if (frame_get(&builder->diff->frames, stack.frames[i])->kind == FRAME_MANAGED)
            return i;
    }
    return 0;
}

/*
 * The JIT inlines a library's methods differently from run to run, so one with no user behind it
 * is taken as a whole. The core library works for all the others.
 */
static struct error *label_library(struct builder *builder, struct frame_stack stack,
                                   uint32_t *label)
{
    const char *library = "";

    for (size_t i = 0; i < stack.depth && !*library; i++) {
        const struct frame *frame = frame_get(&builder->diff->frames, stack.frames[i]);
        const char *module = path_base_name(frame->module);
        if (frame->kind == FRAME_MANAGED && !starts_with(module, "System.Private.CoreLib"))
            library = module;
    }
    size_t length = strlen(library) - (ends_with(library, ".dll") ? strlen(".dll") : 0);
    buffer_clear(&builder->text);
    buffer_printf(&builder->text, NO_USER_CODE_LABEL "%s%.*s", *library ? " " : "", (int)length,
                  library);
    TRY(buffer_check(&builder->text));
    return frame_label(&builder->diff->frames, buffer_string(&builder->text), label);
}

static struct error *key_of(struct builder *builder, enum diff_grouping by,
                            struct frame_stack stack, uint32_t label, struct stack_key *key)
{
    struct frame_table *frames = &builder->diff->frames;

    *key = (struct stack_key){.label = label};
    if (by == DIFF_BY_STACK)
        return frame_table_add_stack(frames, &stack, &key->stack);
    if (by == DIFF_BY_TYPE)
        return label == NO_LABEL ? frame_label(frames, "[running]", &key->label) : NULL;
    if (stack.depth == 0)
        return frame_label(frames, NO_STACK_LABEL, &key->label);

    size_t index = by == DIFF_BY_LEAF ? find_leaf(builder, stack) : stack_blame(frames, stack);
    if (index == stack.depth)
        return label_library(builder, stack, &key->label);
    key->label = stack.frames[index];
    return NULL;
}

static struct error *add_details(struct builder *builder, enum diff_side side,
                                 const struct stack_sum *sum, uint32_t row)
{
    const struct frame_table *frames = &builder->diff->frames;
    struct frame_stack stack = {builder->stack.items, builder->stack.count};
    size_t blamed = stack_blame(frames, stack), leaf = find_leaf(builder, stack);
    size_t caller = blamed < stack.depth ? stack_blame_beyond(frames, stack, blamed) : blamed;
    const uint32_t *lined = frame_table_stack(frames, sum->key.stack).frames;
    uint32_t library;

    TRY(label_library(builder, (struct frame_stack){stack.frames, blamed}, &library));

    const uint32_t details[] = {
        [DETAIL_LINE] = blamed < stack.depth ? lined[blamed] : NO_LABEL,
        [DETAIL_CAUSE] = leaf < blamed ? stack.frames[leaf] : NO_LABEL,
        [DETAIL_CALLER] = caller < stack.depth ? stack.frames[caller] : NO_LABEL,
        [DETAIL_LABEL] = diff_shared_label(builder->diff, side, sum->key.label),
        [DETAIL_LIBRARY] = library,
    };

    for (enum detail detail = 0; detail < ARRAY_SIZE(details); detail++)
        TRY(stack_sums_add(&builder->details,
                           (struct stack_key){row, details[detail], {side, detail}}, &sum->tally,
                           NULL));
    return stack_sums_add(
        &builder->details,
        (struct stack_key){row, details[DETAIL_CAUSE], {side, DETAIL_CAUSE_IN_LIBRARY, library}},
        &sum->tally, NULL);
}

static struct error *add_sum(struct builder *builder, enum diff_side side,
                             const struct stack_sum *sum)
{
    struct diff *diff = builder->diff;
    struct stack_key key;
    uint32_t row;

    TRY(diff_shared_stack(diff, side, sum->key.stack, &builder->stack));
    TRY(key_of(builder, builder->by,
               (struct frame_stack){builder->stack.items, builder->stack.count},
               diff_shared_label(diff, side, sum->key.label), &key));
    TRY(stack_sums_add(&builder->rows, key, &sum->tally, &row));
    TRY(vec_extend_to(&builder->changes->all, (size_t)row + 1));

    struct change *change = &builder->changes->all.items[row];
    tally_add(&change->tallies[side], &sum->tally);
    change->name = key.label == NO_LABEL ? NULL : frame_get(&diff->frames, key.label)->name;
    if (builder->by == DIFF_BY_STACK)
        change->stack = frame_table_stack(&diff->frames, key.stack);
    return builder->by == DIFF_BY_METHOD ? add_details(builder, side, sum, row) : NULL;
}

/* A program that is run twice allocates the same objects. In a service they come by chance. */
static double variance_of(const struct builder *builder, enum diff_side side,
                          const struct tally *tally)
{
    bool is_repeated = builder->diff->scale == SCALE_RUN && builder->metric->unit == WEIGHT_BYTES;

    return (tally->sampling_variance + (is_repeated ? 0 : tally->arrival_variance)) *
           (builder->metric->sides[side].is_approximate ? VARIANCE_OF_APPROXIMATE : 1);
}

static void estimate(const struct builder *builder, struct change *change)
{
    double apart = 0, pooled = 0, product = 1;

    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        double exposure = diff_exposure(builder->diff, builder->metric, side);
        double variance = variance_of(builder, side, &change->tallies[side]);
        change->estimate.amounts[side] = (double)change->tallies[side].weight / exposure;
        apart += variance / (exposure * exposure);
        pooled += variance;
        product *= exposure;
    }
    /* A short trace that has no sample is not sure that there are none. */
    change->estimate.variance = fmax(apart, pooled / product);
}

static double smallest_amount(const struct builder *builder)
{
    const struct diff_metric *metric = builder->metric;
    double amount = 0;

    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        double unscaled = metric->unit == WEIGHT_BYTES ? FEWEST_BYTES : 0;
        if (metric->unit == WEIGHT_NANOSECONDS)
            unscaled = SMALLEST_SHARE_OF_TIME * (double)metric->sides[side].total.weight;
        if (metric->metric == &contention_metric)
            unscaled =
                fmax(unscaled, SMALLEST_SHARE_OF_WAITING * (double)metric->sides[side].duration);
        amount = fmax(amount, unscaled / diff_exposure(builder->diff, metric, side));
    }
    return amount;
}

static struct error *set_limits(const struct builder *builder, double threshold)
{
    struct changes *changes = builder->changes;
    bool is_time = builder->metric->unit == WEIGHT_NANOSECONDS;
    CLEANUP(vec_deinit) ratio_list ratios = {0};

    vec_for_each (change, &changes->all) {
        if (is_time)
            TRY(ratios_add(
                &ratios, &change->estimate,
                MIN(change->tallies[DIFF_OLD].samples, change->tallies[DIFF_NEW].samples)));
    }
    changes->limits = (struct noise_limits){
        .deviations = deviations_among(changes->all.count),
        .fraction = threshold >= 0 ? threshold
                    : is_time      ? THRESHOLD_OF_TIME
                                   : USUAL_THRESHOLD,
        .amount = smallest_amount(builder),
        .drift = ratios_drift(&ratios),
    };
    return NULL;
}

static void judge(const struct changes *changes, struct change *change)
{
    change->margin = noise_margin(&changes->limits, &change->estimate);
    change->verdict = noise_judge(&changes->limits, &change->estimate);
}

static enum diff_side heavier_side(const struct change *change)
{
    return estimate_delta(&change->estimate) < 0 ? DIFF_OLD : DIFF_NEW;
}

static double amount_at(const struct builder *builder, struct stack_key key)
{
    const struct stack_sum *sum = stack_sums_find(&builder->details, key);

    return sum ? (double)sum->tally.weight /
                     diff_exposure(builder->diff, builder->metric, key.groups[0])
               : 0;
}

/* The scaled amount of one of a row's details. */
static double amount_of(const struct builder *builder, size_t row, enum diff_side side,
                        enum detail detail, uint32_t frame)
{
    return amount_at(builder, (struct stack_key){(uint32_t)row, frame, {side, detail}});
}

/* What a detail has more on its side than on the other. */
static double gain_at(const struct builder *builder, struct stack_key key)
{
    double amount = amount_at(builder, key);

    key.groups[0] = other_side(key.groups[0]);
    return amount - amount_at(builder, key);
}

/* What a method has gained beyond its library's gain, the JIT has moved within that library. */
static double weigh_detail(const struct builder *builder, struct stack_key key)
{
    const struct stack_key library = {key.stack, key.groups[2], {key.groups[0], DETAIL_LIBRARY}};

    switch (key.groups[1]) {
    case DETAIL_LINE:
    case DETAIL_CALLER:
        return amount_at(builder, key);
    case DETAIL_CAUSE_IN_LIBRARY:
        return fmin(gain_at(builder, key), gain_at(builder, library));
    default:
        return gain_at(builder, key);
    }
}

/* What stands out in a row, on its heavier side. */
struct outline {
    struct {
        double amount;
        uint32_t frame;
    } main[DETAIL_COUNT];

    /* Of its callees, those that the JIT may have inlined into it on that side. */
    struct estimate inlined;
    double inlinable; /* what they had on the other side */
    bool is_inlinable;
};

static void find_main_details(const struct builder *builder, struct outline *outlines)
{
    vec_for_each (sum, &builder->details.all) {
        uint32_t row = sum->key.stack, frame = sum->key.label;
        enum diff_side side = sum->key.groups[0];
        enum detail detail = sum->key.groups[1];
        double amount = weigh_detail(builder, sum->key);
        if (side == heavier_side(&builder->changes->all.items[row]) &&
            amount > outlines[row].main[detail].amount) {
            outlines[row].main[detail].amount = amount;
            outlines[row].main[detail].frame = frame;
        }
    }
}

static uint32_t main_frame(const struct outline *outline, enum detail detail)
{
    return outline->main[detail].amount > 0 ? outline->main[detail].frame : NO_LABEL;
}

static bool find_caller(const struct builder *builder, const struct outline *outline, size_t *row)
{
    struct stack_key key = {.label = main_frame(outline, DETAIL_CALLER)};
    const struct stack_sum *caller = stack_sums_find(&builder->rows, key);

    *row = caller ? (size_t)(caller - builder->rows.all.items) : 0;
    return caller;
}

/* It may have been inlined if it did on the other side what its caller has gained most of. */
static void offer_callee(const struct builder *builder, struct outline *outlines, size_t row,
                         size_t caller)
{
    const struct change *rows = builder->changes->all.items;
    enum diff_side side = heavier_side(&rows[caller]);
    uint32_t label = main_frame(&outlines[caller], DETAIL_LABEL);
    uint32_t cause = main_frame(&outlines[caller], DETAIL_CAUSE);

    if (rows[row].verdict == VERDICT_CHANGED && heavier_side(&rows[row]) == side)
        return;
    outlines[row].is_inlinable =
        heavier_side(&rows[row]) != side ||
        (amount_of(builder, row, other_side(side), DETAIL_LABEL, label) > 0 &&
         amount_of(builder, row, other_side(side), DETAIL_CAUSE, cause) > 0);
    if (!outlines[row].is_inlinable)
        return;
    estimate_add(&outlines[caller].inlined, &rows[row].estimate);
    outlines[caller].inlinable +=
        fmin(amount_of(builder, row, other_side(side), DETAIL_LABEL, label),
             amount_of(builder, row, other_side(side), DETAIL_CAUSE, cause));
}

/* Either the callees have lost what it has gained, or they may have, for all that samples tell. */
static bool has_gained_by_inlining(const struct builder *builder, const struct change *caller,
                                   const struct outline *outline)
{
    struct estimate together = outline->inlined;
    double own = fabs(estimate_delta(&caller->estimate));

    estimate_add(&together, &caller->estimate);

    double rest = fabs(estimate_delta(&together));
    return rest <= REST_OF_MOVE * own ||
           (caller->verdict == VERDICT_CHANGED && outline->inlinable >= own &&
            rest <= builder->changes->limits.deviations * sqrt(together.variance));
}

static void mark_moved(struct change *change)
{
    change->verdict = change->verdict == VERDICT_CHANGED ? VERDICT_MOVED : change->verdict;
}

/* Gives each method its line and cause, and sets aside what only the JIT's choices have changed. */
static struct error *examine_methods(const struct builder *builder)
{
    const struct frame_table *frames = &builder->diff->frames;
    struct change *rows = builder->changes->all.items;
    size_t count = builder->changes->all.count, caller;
    CLEANUP(free_pointer) struct outline *outlines = NULL;
    CLEANUP(vec_deinit) VEC(struct change *) moved = {0};

    TRY_ALLOC(outlines = calloc(count + 1, sizeof(*outlines)));
    find_main_details(builder, outlines);
    for (size_t row = 0; row < count; row++) {
        uint32_t line = main_frame(&outlines[row], DETAIL_LINE);
        uint32_t cause = main_frame(&outlines[row], DETAIL_CAUSE_IN_LIBRARY);
        rows[row].line = line == NO_LABEL ? NULL : frame_get(frames, line);
        rows[row].cause = cause == NO_LABEL ? NULL : frame_get(frames, cause)->name;
        if (find_caller(builder, &outlines[row], &caller) && caller != row)
            offer_callee(builder, outlines, row, caller);
    }
    for (size_t row = 0; row < count; row++) {
        if (outlines[row].is_inlinable && find_caller(builder, &outlines[row], &caller) &&
            has_gained_by_inlining(builder, &rows[caller], &outlines[caller]))
            TRY(vec_push(&moved, &rows[row]) ?: vec_push(&moved, &rows[caller]));
    }
    vec_for_each (change, &moved)
        mark_moved(*change);
    return NULL;
}

/* The JIT's choices move weight from stack to stack, but not out of the method that is to blame. */
static struct error *examine_stacks(struct builder *builder, double threshold)
{
    CLEANUP(changes_deinit) struct changes methods = {0};
    CLEANUP(map_deinit) struct map changed = {0}; /* their heavier sides, by their names */

    TRY(changes_init(&methods, builder->diff, builder->metric,
                     &(struct change_options){DIFF_BY_METHOD, threshold}));
    vec_for_each (method, &methods.all) {
        if (method->verdict == VERDICT_CHANGED)
            TRY(map_put(&changed, (uintptr_t)method->name, heavier_side(method)));
    }
    vec_for_each (change, &builder->changes->all) {
        struct stack_key key;
        if (change->verdict != VERDICT_CHANGED)
            continue;
        TRY(key_of(builder, DIFF_BY_METHOD, change->stack, NO_LABEL, &key));
        const char *method = frame_get(&builder->diff->frames, key.label)->name;
        if (map_get(&changed, (uintptr_t)method, DIFF_SIDES) != heavier_side(change))
            mark_moved(change);
    }
    return NULL;
}

/* Many rows may each have changed too little to tell, and yet much together. */
static struct error *add_rest(const struct builder *builder)
{
    struct changes *changes = builder->changes;
    struct change rest = {REST_LABEL};

    vec_for_each (change, &changes->all) {
        for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
            if (change->verdict != VERDICT_CHANGED)
                tally_add(&rest.tallies[side], &change->tallies[side]);
        }
    }
    estimate(builder, &rest);
    judge(changes, &rest);
    return rest.verdict == VERDICT_CHANGED ? vec_push(&changes->all, rest) : NULL;
}

static int largest_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;

    return COMPARE(fabs(estimate_delta(&b->estimate)), fabs(estimate_delta(&a->estimate)))
               ?: COMPARE(b->estimate.amounts[DIFF_NEW], a->estimate.amounts[DIFF_NEW])
                  ?: strcmp(a->name ?: "", b->name ?: "");
}

struct error *changes_init(struct changes *changes, struct diff *diff,
                           const struct diff_metric *metric, const struct change_options *options)
{
    CLEANUP(builder_deinit) struct builder builder = {diff, metric, options->by, changes};

    *changes = (struct changes){0};
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        vec_for_each (sum, &metric->sides[side].sums.all)
            TRY(add_sum(&builder, side, sum));
        changes->total.tallies[side] = metric->sides[side].total;
    }
    estimate(&builder, &changes->total);
    vec_for_each (change, &changes->all)
        estimate(&builder, change);
    TRY(set_limits(&builder, options->threshold));
    judge(changes, &changes->total);
    vec_for_each (change, &changes->all)
        judge(changes, change);
    if (options->by == DIFF_BY_METHOD)
        TRY(examine_methods(&builder));
    if (options->by == DIFF_BY_STACK)
        TRY(examine_stacks(&builder, options->threshold));
    TRY(add_rest(&builder));
    vec_sort(&changes->all, largest_first);
    return NULL;
}
