#include "analysis/reports/report.h"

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
    if (report)
        report->kind->deinit(report);
    free(report);
}

struct error *report_missing(const struct report_kind *kind)
{
    return error_hint(error_new("found no %s", kind->events),
                      "If there were any, 'clrlens record TARGET %s' would record them.",
                      kind->record_flags);
}
