#include "analysis/reports/stacks.h"

static const struct frame *frame_at(const struct report *report, struct frame_stack stack,
                                    size_t index)
{
    return frame_get(report->trace->frames, stack.frames[index]);
}

const char *report_managed_leaf(const struct report *report, struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_at(report, stack, i);
        if (frame->kind != FRAME_NATIVE && frame->kind != FRAME_KERNEL)
            return frame->name;
    }
    return stack.depth > 0 ? frame_at(report, stack, 0)->name : NULL;
}

const char *report_culprit(const struct report *report, struct frame_stack stack)
{
    size_t blamed = stack_blame(report->trace->frames, stack);

    if (blamed < stack.depth)
        return frame_at(report, stack, blamed)->name;
    return stack.depth > 0 ? NO_USER_CODE_LABEL : NULL;
}

struct error *report_stack_cell(struct report *report, const struct table *table,
                                struct frame_stack stack, struct value *cell)
{
    return stack_cell_fill(&report->stack_cell, report->trace->frames, stack,
                           table_is_for_people(table) ? report->options.frames : ALL_FRAMES, cell);
}
