#include "analysis/reports/highlights.h"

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
}

static void append_command(struct buffer *out, const struct report *report, const char *arguments)
{
    buffer_printf(out, "clrlens %s%s %s", report->kind->record_flags ? "report " : "",
                  report->kind->name, arguments);
    if (report->finding.flags)
        buffer_printf(out, " %s", report->finding.flags);
}

static struct error *write_rows(const struct highlights *highlights, const char *arguments,
                                struct table *table)
{
    static const struct column columns[] = {{"report"}, {"summary"}, {"concern"}, {"command"}};
    static const struct table_spec spec = {"highlights", "findings", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (report, &highlights->reports) {
        const struct verdict *finding = &(*report)->finding;
        CLEANUP(buffer_deinit) struct buffer command = {0};
        if (report_is_empty(*report))
            continue;
        append_command(&command, *report, arguments);
        TRY(buffer_check(&command));
        struct value cells[] = {
            value_text((*report)->kind->name),
            value_text(buffer_string(&finding->summary)),
            value_if(finding->concern.size > 0, value_text(buffer_string(&finding->concern))),
            value_text(buffer_string(&command)),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

/* Each is a run of lines. */
struct sections {
    struct buffer concerns;
    struct buffer summaries;
    struct buffer missing;
};

static void sections_deinit(struct sections *sections)
{
    buffer_deinit(&sections->concerns);
    buffer_deinit(&sections->summaries);
    buffer_deinit(&sections->missing);
}

static void add_to_sections(struct sections *sections, const struct report *report,
                            const char *arguments)
{
    const struct verdict *finding = &report->finding;

    if (report_is_empty(report)) {
        if (report->kind->record_flags)
            buffer_printf(&sections->missing, "\n  %-12s%s", report->kind->name,
                          report->kind->record_flags);
        return;
    }
    buffer_printf(&sections->summaries, "\n  %-12s%s", report->kind->name,
                  buffer_string(&finding->summary));
    if (finding->concern.size > 0) {
        buffer_printf(&sections->concerns, "\n  %s\n      ", buffer_string(&finding->concern));
        append_command(&sections->concerns, report, arguments);
    }
}

static struct error *write_prose(const struct highlights *highlights, const char *arguments,
                                 struct table *table)
{
    CLEANUP(sections_deinit) struct sections sections = {0};

    vec_for_each (report, &highlights->reports)
        add_to_sections(&sections, *report, arguments);
    TRY(buffer_check(&sections.concerns) ?: buffer_check(&sections.summaries) ?: buffer_check(&sections.missing));

    if (sections.summaries.size == 0)
        TRY(table_remark(table,
                         "No report has any events. To see what the trace holds:\n"
                         "      clrlens stats %s",
                         arguments));
    else if (sections.concerns.size == 0)
        TRY(table_remark(table, "Nothing stands out%s.",
                         sections.missing.size > 0 ? " in what was recorded" : ""));
    else
        TRY(table_remark(table, "What stands out:%s", buffer_string(&sections.concerns)));
    if (sections.summaries.size > 0)
        TRY(table_remark(table, "\nThe reports, each a command such as 'clrlens report gc FILE':%s",
                         buffer_string(&sections.summaries)));
    if (sections.missing.size > 0)
        TRY(table_remark(table,
                         "\nThese have no events. Either nothing of the kind happened, or "
                         "'clrlens record' needs a flag:%s",
                         buffer_string(&sections.missing)));
    return NULL;
}

struct error *highlights_write(struct highlights *highlights, const char *arguments,
                               struct table *table)
{
    vec_for_each (report, &highlights->reports)
        TRY(report_conclude(*report));
    if (table_is_for_people(table))
        return write_prose(highlights, arguments, table);
    return write_rows(highlights, arguments, table);
}
