#include "watch/incidents/manifest.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/unicode.h"
#include "base/units.h"
#include "output/escape.h"
#include "output/render.h"

#define MAX_MANIFEST_FILE (4 * MB)

static const struct known_file {
    const char *name;
    const char *meaning;
} known_files[] = {
    {PAGE_FILE, "the traces and heaps, for any browser"},
    {FINDINGS_FILE, "the findings, for programs"},
    {BEFORE_FILE, "the flight recorder's trace, up to the incident"},
    {AFTER_FILE, "the trace from after it"},
    {HEAP_FILE, "the heap's types, sizes and references, without contents"},
    {EARLIER_HEAP_FILE, "the heap from this process's previous incident"},
    {MEMORY_FILE, "who owned the resident memory"},
    {STACKS_FILE, "what its threads and requests were doing"},
    {CORE_FILE, "all of its memory, with any secrets and personal data"},
};

struct manifest {
    const char *folder;
    const struct incident *incident;
    const struct outcome *outcome;
};

void outcome_deinit(struct outcome *outcome)
{
    findings_deinit(&outcome->findings);
    vec_deinit(&outcome->warnings);
    arena_deinit(&outcome->texts);
}

struct file_path {
    char text[PATH_MAX];
};

static struct file_path path_of(const struct manifest *manifest, const char *file)
{
    struct file_path path;

    snprintf(path.text, sizeof(path.text), "%s/%s", manifest->folder, file);
    return path;
}

static bool has_file(const struct manifest *manifest, const char *file)
{
    return access(path_of(manifest, file).text, F_OK) == 0;
}

/* Jansson takes nothing but UTF-8, and a text may have been cut in the middle of a character. */
static json_t *json_of_text(const char *text)
{
    CLEANUP(buffer_deinit) struct buffer valid = {0};

    if (!text)
        return json_null();
    utf8_append_valid(&valid, text, strlen(text));
    return json_string(buffer_string(&valid));
}

static json_t *json_of_labels(const struct identity *identity)
{
    json_t *labels = json_object();
    struct label label;

    for (size_t position = 0; identity_next_label(identity, &position, &label);)
        json_object_set_new(labels, label.name, json_of_text(label.value));
    return labels;
}

static json_t *json_of_signals(const struct signals *signals)
{
    json_t *values = json_object();

    for (enum target_signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (isfinite(signals->values[signal]))
            json_object_set_new(values, signal_name(signal), json_real(signals->values[signal]));
    }
    return values;
}

static json_t *json_of_files(const struct manifest *manifest)
{
    json_t *files = json_array();

    for (size_t i = 0; i < ARRAY_SIZE(known_files); i++) {
        if (has_file(manifest, known_files[i].name))
            json_array_append_new(files, json_string(known_files[i].name));
    }
    return files;
}

static json_t *json_of_warnings(const struct outcome *outcome)
{
    json_t *warnings = json_array();

    vec_for_each (warning, &outcome->warnings)
        json_array_append_new(warnings, json_of_text(*warning));
    return warnings;
}

static json_t *json_of_worst(const struct findings *findings)
{
    const struct finding *worst = findings->all.items;

    if (findings->all.count == 0)
        return json_null();
    return json_pack("{ss ss so so}", "kind", finding_kind_name(worst->kind), "severity",
                     severity_name(worst->severity), "culprit", json_of_text(worst->culprit),
                     "summary", json_of_text(worst->summary));
}

static struct error *write_json(const struct manifest *manifest)
{
    const struct incident *incident = manifest->incident;
    const struct outcome *outcome = manifest->outcome;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"incident", json_string(incident->name)},
        {"clrlens", json_string(CLRLENS_VERSION)},
        {"time", json_string(human_date(incident->time_utc).text)},
        {"rule", json_string(incident->rule.name)},
        {"condition", json_of_text(incident->rule.condition.text)},
        {"reason", json_of_text(incident->reason)},
        {"pid", json_integer(incident->identity.process.pid)},
        {"labels", json_of_labels(&incident->identity)},
        {"signals", json_of_signals(&incident->signals)},
        {"complete", json_boolean(outcome->is_finished && !outcome->lacks_capture)},
        {"paused_ms", json_real((double)outcome->pause / MILLISECOND)},
        {"files", json_of_files(manifest)},
        {"warnings", json_of_warnings(outcome)},
        {"worst_finding", json_of_worst(&outcome->findings)},
    };
    json_auto_t *root = json_object();
    int failures = 0;

    for (size_t i = 0; i < ARRAY_SIZE(members); i++)
        failures -= json_object_set_new(root, members[i].key, members[i].value);
    CLEANUP(free_pointer)
    char *text = failures ? NULL : json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    CLEANUP(outfile_deinit) struct outfile file = {0};
    TRY_ALLOC(text);
    TRY(outfile_init_own(&file, path_of(manifest, MANIFEST_FILE).text));
    buffer_printf(&file.pending, "%s\n", text);
    return outfile_publish(&file);
}

/* A line in which no text from the process can start another. */
PRINTF_LIKE(2) static struct error *remark_line(struct table *table, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer raw = {0};
    CLEANUP(buffer_deinit) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    escape_controls(&line, buffer_string(&raw), raw.size, "");
    return buffer_check(&raw) ?: table_remark(table, "%s", buffer_string(&line));
}

static struct error *remark_facts(const struct manifest *manifest, struct table *table)
{
    const struct incident *incident = manifest->incident;
    const struct outcome *outcome = manifest->outcome;
    CLEANUP(buffer_deinit) struct buffer values = {0};
    struct label label;

    TRY(table_remark(table, "\n  %-20s%s", "time", human_date(incident->time_utc).text));
    TRY(remark_line(table, "  %-20s%s: %s", "rule", incident->rule.name,
                    incident->rule.condition.text));
    for (size_t position = 0; identity_next_label(&incident->identity, &position, &label);)
        TRY(remark_line(table, "  %-19s %s", label.name, label.value));
    for (enum target_signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!isfinite(incident->signals.values[signal]))
            continue;
        buffer_printf(&values, "%s%s ", values.size > 0 ? ", " : "", signal_name(signal));
        append_signal_value(&values, signal, incident->signals.values[signal]);
    }
    if (values.size > 0)
        TRY(table_remark(table, "  %-20s%s", "last readings", buffer_string(&values)));
    if (outcome->pause > 0)
        TRY(table_remark(table, "  %-20s%s", "paused for", human_duration(outcome->pause).text));
    if (outcome->earlier_heap_utc)
        TRY(table_remark(table, "  %-20s%s", EARLIER_HEAP_FILE,
                         human_date(outcome->earlier_heap_utc).text));
    return NULL;
}

static struct error *remark_findings(const struct outcome *outcome, struct table *table)
{
    const struct findings *findings = &outcome->findings;

    if (!outcome->is_finished)
        return table_remark(table, "\nThis incident was not finished, so it has no findings. "
                                   "'clrlens report' reads its traces, and 'clrlens heap suspects' "
                                   "its heaps.");
    if (findings->all.count > 0 && findings->all.items[0].severity > SEVERITY_NOTE)
        TRY(table_remark(table, "\nWhat stands out, the worst first:"));
    else
        TRY(table_remark(table, "\n%s",
                         outcome->is_judged ? "Nothing stands out in what was captured."
                                            : "Nothing was captured that could be judged."));
    return findings_write(findings, "TARGET", table);
}

static struct error *remark_files(const struct manifest *manifest, struct table *table)
{
    const char *heading = "\nThe files, which the commands above name from within this folder:";

    for (size_t i = 0; i < ARRAY_SIZE(known_files); i++) {
        if (!has_file(manifest, known_files[i].name))
            continue;
        if (heading)
            TRY(table_remark(table, "%s", TAKE(heading)));
        TRY(table_remark(table, "  %-20s%s", known_files[i].name, known_files[i].meaning));
    }
    return NULL;
}

static struct error *write_summary(const struct manifest *manifest)
{
    const struct incident *incident = manifest->incident;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(table_cleanup) struct table *table = NULL;

    TRY(outfile_init_own(&file, path_of(manifest, SUMMARY_FILE).text));
    TRY(text_table_create(&file, (struct text_style){0}, &table));
    TRY(remark_line(table, "%s (%d) %s.", incident->identity.service,
                    incident->identity.process.pid, incident->reason));
    TRY(remark_facts(manifest, table));
    TRY(remark_findings(manifest->outcome, table));
    if (manifest->outcome->warnings.count > 0)
        TRY(table_remark(table, "\nWarnings:"));
    vec_for_each (warning, &manifest->outcome->warnings)
        TRY(remark_line(table, "  %s", *warning));
    TRY(remark_files(manifest, table));
    return outfile_publish(&file);
}

struct error *manifest_write(const char *folder, const struct incident *incident,
                             const struct outcome *outcome)
{
    const struct manifest manifest = {folder, incident, outcome};

    return write_summary(&manifest) ?: write_json(&manifest);
}

bool manifest_names(const char *path, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(close_fd) int fd = open_regular_file(path);

    if (fd >= 0)
        error_destroy(read_descriptor(fd, path, MAX_MANIFEST_FILE, &text));
    json_auto_t *root = json_loadb(buffer_string(&text), text.size, 0, NULL);
    const char *given = json_string_value(json_object_get(root, "incident"));

    return given && strcmp(given, name) == 0 && json_object_get(root, "clrlens");
}
