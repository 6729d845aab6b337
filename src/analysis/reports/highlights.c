#include "analysis/reports/highlights.h"

#include <stdio.h>

struct error *highlights_init(struct highlights *highlights, struct trace *trace)
{
    for (const struct report_kind *const *kind = report_kinds; *kind; kind++) {
        TRY(vec_push(&highlights->reports, NULL));
        TRY(report_create(*kind, trace, NULL, vec_last(&highlights->reports)));
    }
    return NULL;
}

void highlights_deinit(struct highlights *highlights)
{
    vec_for_each (report, &highlights->reports)
        report_destroy(*report);
    vec_deinit(&highlights->reports);
    findings_deinit(&highlights->findings);
}

struct command_name {
    char text[32];
};

static struct command_name command_of(const struct report *report)
{
    struct command_name name;

    snprintf(name.text, sizeof(name.text), "%s%s", report->kind->recorded_with ? "report " : "",
             report->kind->name);
    return name;
}

/* A recording of ours says whether a process died. In any other, that is one cause of a cut. */
static struct error *judge_cut(struct highlights *highlights)
{
    const struct trace *trace = highlights->reports.items[0]->trace;

    if (!trace->info->is_cut || trace->catalog->marks.count > 0)
        return NULL;
    return findings_add(
        &highlights->findings,
        &(struct finding){FINDING_CRASH, SEVERITY_WARNING, .next = {"report exceptions"}},
        "The trace is cut short: the process died, or the recording or the file "
        "was broken off. A dying process loses its last events, and with them "
        "the exception that ends it.");
}

/* A launcher, a build or a test host leaves the work to its children. */
static struct error *judge_untraced(struct highlights *highlights)
{
    if (!marks_show_untraced(highlights->reports.items[0]->trace->catalog))
        return NULL;
    return findings_add(
        &highlights->findings,
        &(struct finding){FINDING_UNTRACED, SEVERITY_WARNING,
                          .next = {"record", .input = reword("a command with its children")}},
        "The trace has only the first of several .NET processes that started. Whatever the "
        "others did is missing from it.");
}

struct error *highlights_conclude(struct highlights *highlights)
{
    if (TAKE_AND_RESET(highlights->is_concluded, true))
        return NULL;
    vec_for_each (report, &highlights->reports) {
        struct command_name command = command_of(*report);
        TRY(report_conclude(*report));
        vec_for_each (finding, &(*report)->findings.all) {
            struct finding copy = *finding;
            copy.next.command = copy.next.command ?: command.text;
            TRY(findings_add(&highlights->findings, &copy, "%s", copy.summary));
        }
    }
    return judge_cut(highlights) ?: judge_untraced(highlights);
}

static struct error *write_row(const struct report *report, const char *input, struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer command = {0};
    struct command_name name = command_of(report);
    const struct finding *worst = report->findings.all.items;

    append_next_step(
        &command,
        &(struct next_step){name.text, worst && !worst->next.command ? worst->next.options : NULL},
        input);
    TRY(buffer_check(&command));
    struct value cells[] = {
        value_text(report->kind->name),
        value_text(buffer_string(&report->summary)),
        value_if(report->concern.size > 0, value_text(buffer_string(&report->concern))),
        value_text(buffer_string(&command)),
        value_text(worst ? finding_kind_name(worst->kind) : NULL),
        value_text(worst ? severity_name(worst->severity) : NULL),
        value_text(worst ? worst->culprit : NULL),
    };
    return table_row(table, cells);
}

static struct error *write_rows(const struct highlights *highlights, const char *input,
                                struct table *table)
{
    static const struct column columns[] = {{"report"}, {"summary"},  {"concern"}, {"command"},
                                            {"kind"},   {"severity"}, {"culprit"}};
    static const struct table_spec spec = {"highlights", "reports", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (report, &highlights->reports) {
        if (!report_is_empty(*report))
            TRY(write_row(*report, input, table));
    }
    return table_end(table);
}

static struct error *remark_findings(const struct findings *findings, const char *input,
                                     struct table *table)
{
    if (findings->all.count > 0 && findings->all.items[0].severity > SEVERITY_NOTE)
        TRY(table_remark(table, "What stands out, the worst first:"));
    else
        TRY(table_remark(table, "Nothing stands out in what was recorded. No trace shows a request "
                                "or an await that began before it, or what the memory holds; for "
                                "that there is 'clrlens heap suspects'."));
    return findings_write(findings, input, table);
}

static struct error *remark_summaries(const struct highlights *highlights, struct table *table)
{
    TRY(table_remark(table, "\nThe reports, each a command such as 'clrlens report gc FILE':"));
    vec_for_each (report, &highlights->reports) {
        if (!report_is_empty(*report))
            TRY(table_remark(table, "  %-12s%s", (*report)->kind->name,
                             buffer_string(&(*report)->summary)));
    }
    return NULL;
}

static struct error *remark_empty(const struct highlights *highlights, enum coverage coverage,
                                  const char *heading, struct table *table)
{
    vec_for_each (report, &highlights->reports) {
        const struct report_kind *kind = (*report)->kind;
        if (!report_is_empty(*report) || !kind->recorded_with ||
            report_coverage(*report) != coverage)
            continue;
        if (heading)
            TRY(table_remark(table, "\n%s", TAKE(heading)));
        if (coverage == COVERAGE_ON)
            TRY(table_remark(table, "  %-12sno %s", kind->name, kind->events));
        else
            TRY(table_remark(table, "  %-12s%s", kind->name, reword(kind->recorded_with)));
    }
    return NULL;
}

static struct error *remark_missing(const struct highlights *highlights, struct table *table)
{
    TRY(remark_empty(highlights, COVERAGE_ON, "These were recorded, and have nothing:", table));
    TRY(remark_empty(highlights, COVERAGE_OFF,
                     "These were not looked at. For them, 'clrlens record' needs more:", table));
    return remark_empty(highlights, COVERAGE_UNKNOWN,
                        "These have no events. Either nothing of the kind happened, or 'clrlens "
                        "record' needs more:",
                        table);
}

static bool has_events(const struct highlights *highlights)
{
    vec_for_each (report, &highlights->reports) {
        if (!report_is_empty(*report))
            return true;
    }
    return false;
}

static struct error *write_prose(const struct highlights *highlights, const char *input,
                                 enum highlights_part part, struct table *table)
{
    if (!has_events(highlights)) {
        TRY(table_remark(table,
                         "No report has any events. To see what the trace holds:\n"
                         "      clrlens stats %s",
                         input));
    } else {
        TRY(remark_findings(&highlights->findings, input, table));
        if (part == HIGHLIGHTS_REPORTS)
            TRY(remark_summaries(highlights, table));
    }
    return remark_missing(highlights, table);
}

struct error *highlights_write(struct highlights *highlights, const char *input,
                               enum highlights_part part, struct table *table)
{
    TRY(highlights_conclude(highlights));
    if (table_is_for_people(table))
        return write_prose(highlights, input, part, table);
    if (part == HIGHLIGHTS_FINDINGS)
        return findings_write(&highlights->findings, input, table);
    return write_rows(highlights, input, table);
}
