#include "analysis/reports/places.h"

#include <inttypes.h>

#include "base/file.h"

enum {
    MAX_EVIDENCE = 4 /* frames */
};

static const char *line_text(struct report *report, const struct frame *frame)
{
    return arena_printf(&report->texts, "%s:%" PRIu32, path_base_name(frame->file), frame->line);
}

const char *report_with_line(struct report *report, const char *name, const struct frame *frame)
{
    if (frame->line == 0)
        return name;

    const char *line = line_text(report, frame);
    return line ? arena_printf(&report->texts, "%s in %s", name, line) : NULL;
}

/* Sentences have the names of the source, whoever reads them. */
static const char *frame_text(struct report *report, const struct frame *frame)
{
    return report_with_line(report, frame->source_name, frame);
}

/* The innermost managed frame, since stubs and the runtime's own code tell little; or the leaf. */
static const struct frame *leaf_of(const struct frame_table *frames, struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_get(frames, stack.frames[i]);
        if (frame->kind == FRAME_MANAGED)
            return frame;
    }
    return frame_get(frames, stack.frames[0]);
}

/* The library's method that is under way, and then the user's frames. */
static struct error *gather_evidence(struct report *report, struct frame_stack stack,
                                     struct value *evidence)
{
    const struct frame_table *frames = report->trace->frames;
    size_t index = stack_blame(frames, stack);
    struct value *lines;
    size_t count = 0;

    TRY_ALLOC(lines = arena_array(&report->texts, MAX_EVIDENCE, sizeof(*lines)));
    if (index > 0 && index < stack.depth)
        lines[count++] =
            value_text(leaf_of(frames, (struct frame_stack){stack.frames, index})->source_name);
    for (; index < stack.depth && count < MAX_EVIDENCE;
         index = stack_blame_beyond(frames, stack, index)) {
        const char *text;
        TRY_ALLOC(text = frame_text(report, frame_get(frames, stack.frames[index])));
        lines[count++] = value_text(text);
    }
    /* A lone frame is in the finding's sentence already. */
    *evidence = value_if(count > 1, value_list(lines, count));
    return NULL;
}

static const char *describe_library_code(struct report *report, struct frame_stack stack)
{
    if (stack.depth == 0)
        return "code whose stack was not recorded";
    return arena_printf(&report->texts, "%s (%s)",
                        leaf_of(report->trace->frames, stack)->source_name,
                        stack_may_hide_user(report->trace->frames, stack)
                            ? "its stack does not show whether code of yours called it"
                            : "no code of yours is on its stack");
}

struct error *place_of_stack(struct report *report, struct frame_stack stack, struct place *place)
{
    const struct frame_table *frames = report->trace->frames;
    size_t blamed = stack_blame(frames, stack);
    const struct frame *frame =
        blamed < stack.depth ? frame_get(frames, stack.frames[blamed]) : NULL;

    *place =
        (struct place){frame ? frame->source_name : NULL, .wait = stack_wait_kind(frames, stack)};
    TRY_ALLOC(place->text =
                  frame ? frame_text(report, frame) : describe_library_code(report, stack));
    if (frame && frame->line > 0)
        TRY_ALLOC(place->line = line_text(report, frame));
    if (stack.depth > 0) {
        place->leaf = leaf_of(frames, stack)->source_name;
        place->is_managed = leaf_of(frames, stack)->kind == FRAME_MANAGED;
    }
    return gather_evidence(report, stack, &place->evidence);
}

struct error *place_of_site(struct report *report, uint32_t site, struct place *place)
{
    struct frame_stack stack;

    TRY(symbolizer_lines(report->trace->symbolizer, site, &stack));
    return place_of_stack(report, stack, place);
}

/* The group's stack may lack the innermost frames of its site. */
static struct error *lines_of(const struct report *report, const struct group *group,
                              struct frame_stack *stack)
{
    *stack = group->key.stack;
    if (stack->depth == 0)
        return NULL;
    TRY(symbolizer_lines(report->trace->symbolizer, group->site, stack));
    stack->frames += stack->depth - group->key.stack.depth;
    stack->depth = group->key.stack.depth;
    return NULL;
}

struct line {
    uint64_t weight;
    const struct group *heaviest;
};

/* Groups are of one line if they agree in the blamed frame, or without one in their leaf. */
static struct error *key_of_line(const struct report *report, const struct group *group,
                                 uint64_t *key)
{
    struct frame_stack stack;

    *key = (uintptr_t)group->key.names[FIGURE_LEAF];
    if (!group->key.names[FIGURE_CULPRIT])
        return NULL;
    TRY(lines_of(report, group, &stack));
    *key = stack.frames[stack_blame(report->trace->frames, group->key.stack)];
    return NULL;
}

struct error *place_of_culprit(struct report *report, const struct breakdown *breakdown,
                               const char *culprit, struct place *place)
{
    CLEANUP(vec_deinit) VEC(struct line) lines = {0};
    CLEANUP(map_deinit) struct map index = {0};
    struct frame_stack stack = {0};
    struct line best = {0};

    vec_for_each (group, &breakdown->groups) {
        struct line *line;
        uint64_t key;
        if (group->key.names[FIGURE_CULPRIT] != culprit)
            continue;
        TRY(key_of_line(report, group, &key));
        TRY(vec_entry(&lines, &index, key, &line));
        line->weight += group->tally.weight;
        if (!line->heaviest || group->tally.weight > line->heaviest->tally.weight)
            line->heaviest = group;
        if (line->weight >= best.weight)
            best = *line;
    }
    if (best.heaviest)
        TRY(lines_of(report, best.heaviest, &stack));
    return place_of_stack(report, stack, place);
}

struct error *place_of_heaviest(struct report *report, const struct breakdown *breakdown,
                                struct place *place, struct tally *tally)
{
    CLEANUP(vec_deinit) group_list sums = {0};

    TRY(breakdown_sum(breakdown, FIGURE_BIT(FIGURE_CULPRIT), &sums));
    struct group heaviest = sums.count > 0 ? sums.items[0] : (struct group){0};
    *tally = heaviest.tally;
    return place_of_culprit(report, breakdown, heaviest.key.names[FIGURE_CULPRIT], place);
}

struct error *place_of_sum(struct report *report, const struct breakdown *breakdown,
                           const struct group *sum, struct place *place)
{
    CLEANUP(breakdown_deinit) struct breakdown labelled = {0};

    TRY(breakdown_pick(breakdown, sum->key.names[FIGURE_LABEL], &labelled));
    return place_of_culprit(report, &labelled, sum->key.names[FIGURE_CULPRIT], place);
}
