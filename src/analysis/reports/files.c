/* The files that were opened, and those that could not be. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/places.h"
#include "base/match.h"
#include "base/units.h"
#include "clr/os_events.h"

#define SLOW_OPEN (100 * MILLISECOND)
#define SUCCESS "opened"

/* A thread of every runtime spends its life opening this, in case a debugger comes. */
#define DEBUGGER_PIPE "*/clr-debug-pipe-*"

enum {
    MANY_FAILURES = 100 /* of one path; a search through folders fails once at each */
};

/* The opens of one path, from one site, with one result. */
struct opening {
    struct opening_key {
        uint32_t site, path, result; /* the last two among the texts */
    } key;
    struct tally tally;
};

struct files {
    struct report report;
    struct interner texts;
    struct interner keys;
    VEC(struct opening) openings; /* by their key's id */
    struct breakdown all;
    struct breakdown failures; /* weighed by their number */
    uint64_t unknown;          /* opens whose result and duration were not recorded */
};

static struct files *files_of(const struct report *report)
{
    return CONTAINER_OF(report, struct files, report);
}

static const char *text_or(const struct value *field, const char *otherwise)
{
    return *value_as_text(field) ? value_as_text(field) : otherwise;
}

static struct error *on_open(void *context, const struct event *event, const struct value *fields)
{
    struct files *files = context;
    uint64_t duration = MIN(fields[2].uint, (uint64_t)DAY);
    struct opening_key key;
    uint32_t id;

    if (!files->report.trace->is_picked || glob_match(DEBUGGER_PIPE, value_as_text(&fields[0])))
        return NULL;
    TRY(symbolizer_site(files->report.trace->symbolizer, event, &key.site));
    TRY(intern_string(&files->texts, text_or(&fields[0], "[unknown]"), &key.path));
    TRY(intern_string(&files->texts, text_or(&fields[1], SUCCESS), &key.result));
    TRY(intern(&files->keys, &key, sizeof(key), &id));
    TRY(vec_extend_to(&files->openings, (size_t)id + 1));
    files->openings.items[id].key = key;
    tally_add(&files->openings.items[id].tally, &(struct tally){duration, duration, 1, 1});
    return NULL;
}

static const struct subscription subscriptions[] = {
    {OS_PROVIDER, "FileOpen", on_open, {"Path", "Error", "DurationNs"}},
    {0},
};

static void deinit(struct report *report)
{
    struct files *files = files_of(report);

    interner_deinit(&files->texts);
    interner_deinit(&files->keys);
    vec_deinit(&files->openings);
    breakdown_deinit(&files->all);
    breakdown_deinit(&files->failures);
}

static bool is_empty(const struct report *report)
{
    return files_of(report)->openings.count == 0;
}

static struct error *add_opening(struct files *files, const struct opening *opening)
{
    struct group group = {.tally = opening->tally, .site = opening->key.site};

    group.key.names[FIGURE_LABEL] = interner_get(&files->texts, opening->key.path);
    group.key.names[FIGURE_MESSAGE] = interner_get(&files->texts, opening->key.result);
    TRY(symbolizer_frames(files->report.trace->symbolizer, opening->key.site, &group.key.stack));
    TRY(breakdown_add(&files->all, &files->report, group));
    bool is_unknown = strcmp(group.key.names[FIGURE_MESSAGE], UNKNOWN_OUTCOME) == 0;
    files->unknown += is_unknown ? group.tally.samples : 0;
    if (is_unknown || strcmp(group.key.names[FIGURE_MESSAGE], SUCCESS) == 0)
        return NULL;
    group.tally.weight = group.tally.samples;
    return breakdown_add(&files->failures, &files->report, group);
}

static struct error *judge_slowest(struct files *files)
{
    uint64_t longest = files->all.total.heaviest;
    const struct group *slowest = files->all.groups.items;
    struct place place;

    if (longest < SLOW_OPEN)
        return NULL;
    while (slowest->tally.heaviest != longest)
        slowest++;
    TRY(place_of_site(&files->report, slowest->site, &place));

    struct finding finding = finding_at(FINDING_FILE_OPENS, SEVERITY_WARNING, &place);
    return findings_add(
        &files->report.findings, &finding, "The slowest open took %s: that of %s, in %s.",
        human_duration((int64_t)longest).text, slowest->key.names[FIGURE_LABEL], place.text);
}

static struct error *judge_failures(struct files *files)
{
    CLEANUP(breakdown_deinit) struct breakdown of_path = {0};
    struct group commonest;
    struct tally share;
    struct place place;

    TRY(breakdown_heaviest(&files->failures, FIGURE_LABEL, &commonest));
    if (commonest.tally.samples < MANY_FAILURES)
        return NULL;
    TRY(breakdown_pick(&files->failures, commonest.key.names[FIGURE_LABEL], &of_path));
    TRY(place_of_heaviest(&files->report, &of_path, &place, &share));

    struct finding finding = finding_at(FINDING_FILE_OPENS, SEVERITY_WARNING, &place);
    return findings_add(
        &files->report.findings, &finding, "Opening %s failed %s times, mostly in %s.",
        commonest.key.names[FIGURE_LABEL], human_count(commonest.tally.samples).text, place.text);
}

static struct error *conclude(struct report *report)
{
    struct files *files = files_of(report);
    const struct tally *total = &files->all.total;

    vec_for_each (opening, &files->openings)
        TRY(add_opening(files, opening));
    uint64_t known = total->samples - files->unknown;
    if (files->unknown > 0)
        add_sentence(&report->summary, "%s file open%s recorded without result or duration.",
                     human_count(files->unknown).text, files->unknown == 1 ? " was" : "s were");
    if (known > 0)
        add_sentence(&report->summary, "%s file open%s took %s in all, and %s failed.",
                     human_count(known).text, plural(known),
                     human_duration((int64_t)total->weight).text,
                     human_count(files->failures.total.samples).text);
    TRY(judge_slowest(files));
    return judge_failures(files);
}

static struct error *write_table(struct report *report, struct table *table)
{
    static const struct breakdown_table paths = {
        "files",
        {
            {FIGURE_SAMPLES, {"count", COLUMN_COUNT, COLUMN_SUMMED}},
            {FIGURE_WEIGHT, {"duration_ms", COLUMN_DURATION, COLUMN_SUMMED}},
            {FIGURE_HEAVIEST, {"max_ms", COLUMN_DURATION}},
            {FIGURE_MESSAGE, {"result"}},
            {FIGURE_LABEL, {"path"}},
        },
    };
    static const struct breakdown_column method = {FIGURE_CULPRIT, {"method"}};
    static const struct breakdown_column stack = STACK_COLUMN;
    struct breakdown_table layout = paths;
    struct breakdown_column *further = layout.columns;

    while (further->column.name)
        further++;
    if (report->options.by != BY_DEFAULT)
        *further = report->options.by == BY_STACK ? stack : method;
    return breakdown_write(&files_of(report)->all, report, &layout, table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct breakdown_table failures = {
        "failures",
        {
            TIMES_COLUMN,
            {FIGURE_MESSAGE, {"result"}},
            {FIGURE_LABEL, {"path"}},
            {FIGURE_CULPRIT, {"method"}},
        },
    };

    return breakdown_append(&files_of(report)->failures, report, "Failures", &failures, 5, table);
}

const struct report_kind files_report = {
    .name = "files",
    .events = "file opens",
    .recorded_with = "the kernel's events",
    .ranges = {{OS_PROVIDER}},
    .size = sizeof(struct files),
    .subscriptions = subscriptions,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
