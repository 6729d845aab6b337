#include "analysis/reports/report.h"

#include "base/match.h"
#include "base/units.h"

enum {
    USUAL_FRAMES = 8
};

const struct report_kind *const report_kinds[] = {
#define REPORT(name) &name##_report,
#include "analysis/reports/reports.def"
#undef REPORT
    NULL,
};

struct error *report_create(const struct report_kind *kind, struct trace *trace,
                            const struct report_options *options, struct report **report)
{
    TRY_ALLOC(*report = calloc(1, kind->size));
    **report = (struct report){kind, trace, options ? *options : (struct report_options){0}};
    return kind->subscribe(*report);
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    report->kind->deinit(report);
    buffer_deinit(&report->finding.summary);
    buffer_deinit(&report->finding.concern);
    vec_deinit(&report->stack_cells);
    buffer_deinit(&report->stack_end);
    free(report);
}

struct error *report_missing(const struct report_kind *kind)
{
    if (!kind->record_flags)
        return error_hint(error_new("found no %s", kind->events),
                          "'clrlens %s TARGET' records them, if the process outlives it.",
                          kind->name);
    return error_hint(error_new("found no %s", kind->events),
                      "Either there were none, or they were not recorded: "
                      "'clrlens record TARGET %s' does that.",
                      kind->record_flags);
}

struct error *report_conclude(struct report *report)
{
    if (report->is_concluded || report_is_empty(report))
        return NULL;
    report->is_concluded = true;
    TRY(report->kind->conclude(report));
    TRY(buffer_check(&report->finding.summary));
    return buffer_check(&report->finding.concern);
}

struct error *report_write(struct report *report, struct table *table)
{
    const struct finding *finding = &report->finding;

    TRY(report_conclude(report));
    if (!table_is_for_people(table) || report_is_empty(report))
        return report->kind->write(report, table);
    TRY(table_remark(table, "%s\n", buffer_string(&finding->summary)));
    if (finding->concern.size > 0)
        TRY(table_remark(table, "%s\n", buffer_string(&finding->concern)));
    TRY(report->kind->write(report, table));
    return report->kind->elaborate ? report->kind->elaborate(report, table) : NULL;
}

static const struct frame *frame_at(const struct report *report, struct frame_stack stack,
                                    size_t index)
{
    return frame_get(report->trace->frames, stack.frames[index]);
}

bool is_library_name(const char *name)
{
    static const char *const libraries[] = {"System.", "Microsoft.", "Interop.", "Internal.",
                                            "dynamicClass."};

    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
        if (starts_with(name, libraries[i]))
            return true;
    }
    return false;
}

static bool is_own(const struct frame *frame)
{
    return frame->kind == FRAME_MANAGED && !is_library_name(frame->name) &&
           !is_library_name(frame->module);
}

size_t report_own_frame(const struct report *report, struct frame_stack stack)
{
    size_t index = 0;

    while (index < stack.depth && !is_own(frame_at(report, stack, index)))
        index++;
    return index;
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
    size_t own = report_own_frame(report, stack);

    return own < stack.depth ? frame_at(report, stack, own)->name
                             : report_managed_leaf(report, stack);
}

/* Unless told, it goes on until the application's own code. A line for one frame saves nothing. */
static size_t frames_to_show(const struct report *report, struct frame_stack stack)
{
    size_t own = report_own_frame(report, stack);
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
        buffer_printf(&report->stack_end, "[%zu more; --frames 0 shows all]", stack.depth - shown);
        TRY(buffer_check(&report->stack_end));
        TRY(vec_push(&report->stack_cells, value_text(buffer_string(&report->stack_end))));
    }
    *cell = value_list(report->stack_cells.items, report->stack_cells.count);
    return NULL;
}

uint64_t report_rate(const struct report *report, uint64_t amount)
{
    return per_second(amount, trace_duration(report->trace));
}

struct error *report_remark_unfollowed(uint64_t count, struct table *table)
{
    if (count == 0)
        return NULL;
    return table_remark(table,
                        "\nLive bytes are too low: the agent had no room to follow %s sample%s.",
                        human_count(count).text, plural(count));
}

void add_sentence(struct buffer *text, const char *format, ...)
{
    va_list arguments;

    buffer_puts(text, text->size > 0 ? " " : "");
    va_start(arguments, format);
    buffer_vprintf(text, format, arguments);
    va_end(arguments);
    /* A name from a trace must not start a line of its own, which might pass for a command. */
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] == '\n')
            text->data[i] = ' ';
    }
}
