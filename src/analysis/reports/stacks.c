#include "analysis/reports/stacks.h"

enum {
    USUAL_FRAMES = 8
};

static const struct frame *frame_at(const struct report *report, struct frame_stack stack,
                                    size_t index)
{
    return frame_get(report->trace->frames, stack.frames[index]);
}

bool is_own_frame(const struct frame *frame)
{
    return frame->owner == OWNER_USER;
}

const char *report_managed_leaf(const struct report *report, struct frame_stack stack)
{
    size_t leaf = stack_managed_leaf(report->trace->frames, stack);

    return stack.depth > 0 ? frame_at(report, stack, leaf)->name : NULL;
}

const char *report_culprit(const struct report *report, struct frame_stack stack)
{
    size_t blamed = stack_blame(report->trace->frames, stack);

    if (blamed < stack.depth)
        return frame_at(report, stack, blamed)->name;
    return stack.depth > 0 ? NO_USER_CODE_LABEL : NULL;
}

/* Unless told, it goes on until the application's own code. A line for one frame saves nothing. */
static size_t frames_to_show(const struct report *report, struct frame_stack stack)
{
    size_t own = stack_blame(report->trace->frames, stack);
    size_t usual = own < stack.depth ? MAX(own + 1, USUAL_FRAMES) : USUAL_FRAMES;

    return report->options.frames ?: usual + (stack.depth == usual + 1);
}

struct error *report_stack_cell(struct report *report, const struct table *table,
                                struct frame_stack stack, struct value *cell)
{
    size_t shown = table_is_for_people(table) ? frames_to_show(report, stack) : stack.depth;

    report->stack_cells.count = 0;
    for (size_t i = 0; i < MIN(shown, stack.depth); i++)
        TRY(vec_push(&report->stack_cells, value_frame(frame_at(report, stack, i))));
    if (shown < stack.depth) {
        buffer_clear(&report->stack_end);
        buffer_printf(&report->stack_end, reword("[%zu more]"), stack.depth - shown);
        TRY(buffer_check(&report->stack_end));
        TRY(vec_push(&report->stack_cells, value_text(buffer_string(&report->stack_end))));
    }
    *cell = value_list(report->stack_cells.items, report->stack_cells.count);
    return NULL;
}
