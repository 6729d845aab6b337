#include "probe.h"

void print_finding(const struct clrlens_finding *finding)
{
    begin_line("finding");
    text_member("kind", finding->kind);
    number_member("severity", finding->severity);
    text_member("culprit", finding->culprit);
    text_member("summary", finding->summary);
    text_member("next", finding->next);
    steps_member("evidence", finding->evidence);
    end_line();
}

void probe_findings(const char *source, struct clrlens_observer *observer)
{
    const char *paths[] = {source, argument("then"), NULL};
    struct clrlens_finding **findings;

    if (has_failed(clrlens_findings_load(paths, NULL, observer, &findings)))
        return;
    for (size_t i = 0; findings[i]; i++)
        print_finding(findings[i]);
    clrlens_list_free(findings);
}
