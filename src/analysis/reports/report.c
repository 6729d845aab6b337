#include "analysis/reports/report.h"

#include "base/units.h"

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
    if (kind->subscribe)
        TRY(kind->subscribe(*report));
    return kind->subscriptions ? dispatcher_subscribe(trace->events, kind->subscriptions, *report)
                               : NULL;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    report->kind->deinit(report);
    buffer_deinit(&report->summary);
    findings_deinit(&report->findings);
    buffer_deinit(&report->concern);
    arena_deinit(&report->texts);
    stack_cell_deinit(&report->stack_cell);
    free(report);
}

enum coverage report_coverage(const struct report *report)
{
    return report->is_covered ? COVERAGE_ON
                              : marks_cover(report->trace->catalog, report->kind->ranges);
}

struct error *report_missing(const struct report *report)
{
    const struct report_kind *kind = report->kind;

    if (!kind->recorded_with)
        return error_hint(error_new("found no %s", kind->events),
                          "'clrlens %s TARGET' records them, if the process outlives it.",
                          kind->name);
    return trace_lacks(report->trace, kind->events, report_coverage(report), kind->recorded_with);
}

struct error *report_conclude(struct report *report)
{
    if (report->is_concluded || (!report->kind->always_concludes && report_is_empty(report)))
        return NULL;
    report->is_concluded = true;
    TRY(report->kind->conclude(report));
    vec_for_each (finding, &report->findings.all) {
        if (finding->severity > SEVERITY_NOTE)
            add_sentence(&report->concern, "%s", finding->summary);
    }
    return buffer_check(&report->summary) ?: buffer_check(&report->concern);
}

struct error *report_write(struct report *report, struct table *table)
{

    TRY(report_conclude(report));
    if (!table_is_for_people(table) || report_is_empty(report))
        return report->kind->write(report, table);
    TRY(table_remark(table, "%s\n", buffer_string(&report->summary)));
    if (report->findings.all.count > 0) {
        TRY(findings_write(&report->findings, "FILE", table));
        TRY(table_remark(table, "%s", ""));
    }
    TRY(report->kind->write(report, table));
    return report->kind->elaborate ? report->kind->elaborate(report, table) : NULL;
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
                        "\nLive bytes are too low: the agent had no room to track %s sample%s.",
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
