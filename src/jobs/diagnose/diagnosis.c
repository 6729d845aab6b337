#include "jobs/diagnose/diagnosis.h"

#include "base/file.h"
#include "base/wording.h"
#include "jobs/capture_findings.h"
#include "jobs/diagnose/folder.h"
#include "jobs/diagnose/ranking.h"

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    findings_deinit(&diagnosis->findings);
    checks_deinit(&diagnosis->checks);
}

static struct error *name_missing_captures(struct checks *checks)
{
    static const char *const sources[TOPIC_COUNT] = {
        [TOPIC_THREADS] = "a core, or the running process",
        [TOPIC_MEMORY] = "a core, or the running process",
        [TOPIC_HEAP] = "a heap dump, a core, or the running process",
        [TOPIC_REQUESTS] = "a trace of requests, or the running process",
        [TOPIC_CPU] = "a trace with samples, or the running process",
        [TOPIC_GC] = "a trace of collections, or the running process",
        [TOPIC_EXCEPTIONS] = "a trace of exceptions, or the running process",
        [TOPIC_LOCKS] = "a trace of contention, or the running process",
        [TOPIC_LIMITS] = "the running process",
        [TOPIC_STARTUP] = "a trace of a command that clrlens has launched",
    };

    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (!checks_mention(checks, topic))
            TRY(checks_add_gap(checks, topic, "That takes %s.", sources[topic]));
    }
    return NULL;
}

static struct error *judge(const struct words *paths, const struct trace_settings *settings,
                           struct observer *observer, struct diagnosis *diagnosis)
{
    TRY(judge_captures(paths, settings, observer, &diagnosis->findings, &diagnosis->checks));
    TRY(rank_findings(&diagnosis->findings));
    return name_missing_captures(&diagnosis->checks);
}

/* The saved findings stand, since some came from a process that is no longer at hand. */
static struct error *read_folder(const struct saved_folder *folder,
                                 const struct trace_settings *settings, struct observer *observer,
                                 struct diagnosis *diagnosis)
{
    if (saved_folder_has(folder, CHECKS_FILE) && saved_folder_has(folder, FINDINGS_FILE))
        TRY(saved_folder_read_checks(folder, &diagnosis->checks));
    else
        TRY(judge(&folder->captures, settings, observer, diagnosis));
    if (!saved_folder_has(folder, FINDINGS_FILE))
        return NULL;
    diagnosis->findings.all.count = 0;
    return saved_folder_read_findings(folder, &diagnosis->findings);
}

struct error *diagnose_files(const struct words *paths, const struct trace_settings *settings,
                             struct observer *observer, struct diagnosis *diagnosis)
{
    CLEANUP(saved_folder_deinit) struct saved_folder folder = {0};

    TRY(saved_folder_find(&folder, paths));
    return folder.path ? read_folder(&folder, settings, observer, diagnosis)
                       : judge(paths, settings, observer, diagnosis);
}

/* A note is shown without its evidence, so that it does not crowd out what is wrong. */
static struct error *remark_on_findings(const struct findings *findings, struct table *table)
{
    const char *heading = "\nWorth knowing:";

    TRY(table_remark(table, "%s",
                     findings_find(findings, ALL_FINDINGS, SEVERITY_WARNING)
                         ? "What is wrong, the worst first:"
                         : "Nothing is wrong in what could be checked."));
    vec_for_each (finding, &findings->all) {
        struct finding shown = *finding;
        if (shown.severity == SEVERITY_NOTE)
            shown.evidence = value_null();
        if (shown.severity == SEVERITY_NOTE && heading)
            TRY(table_remark(table, "%s", TAKE(heading)));
        TRY(finding_remark(&shown, reword("on the process"), table));
    }
    return NULL;
}

struct error *diagnosis_write(const struct diagnosis *diagnosis, struct table *table)
{
    const struct findings *findings = &diagnosis->findings;

    if (!table_is_for_people(table))
        return findings_write(findings, reword("on the process"), table);
    return remark_on_findings(findings, table) ?: checks_write(&diagnosis->checks, findings, table);
}
