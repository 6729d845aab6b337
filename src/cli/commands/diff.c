#include "jobs/diff.h"
#include "analysis/diff/report.h"
#include "cli/heap_answers.h"
#include "cli/output.h"
#include "cli/printer.h"

struct settings {
    struct diff_settings diff;
    struct diff_report_options report;
    struct print_settings print;
    bool has_threshold;
    const char *output;
};

static const char *diff_metric_at(size_t index)
{
    bool is_after_last = index > 0 && !export_metric_at(index) && export_metric_at(index - 1);

    return is_after_last ? REQUESTS_METRIC : export_metric_at(index);
}

static struct error *flag_threshold(const struct flag *flag, const char *text, void *setting)
{
    struct settings *settings = setting;
    char *end;
    double percent = strtod(text, &end);

    (void)flag;
    if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 1e6))
        return error_usage("'%s' is not a percentage, such as 5%%", text);
    settings->report.changes.threshold = percent / 100;
    settings->has_threshold = true;
    return NULL;
}

#define SETTING(name) offsetof(struct settings, name)

static const struct flag flags[] = {
    {"metric", 0, "METRIC", flag_listed, SETTING(diff.metric),
     "cpu, wall, alloc, live, exceptions, contention, heap, or requests for the time of each "
     "endpoint",
     .lister = diff_metric_at},
    {"per", 0, "UNIT", flag_choice, SETTING(diff.scale),
     "divide amounts by request, run or second; auto (the default) takes the first of these that "
     "suits both traces",
     (const char *const[]){"auto", "second", "run", "request", NULL}},
    {"by", 0, "KEY", flag_choice, SETTING(report.changes.by),
     "method (the default: the innermost of your own), leaf (the innermost of all), type or stack",
     (const char *const[]){"method", "leaf", "type", "stack", NULL}},
    {"threshold", 0, "PERCENT", flag_threshold, 0,
     "the least change that counts (default 25% for time, and otherwise 10%)"},
    {"all", 0, NULL, flag_switch, SETTING(report.shows_all),
     "also show the rows that are within the noise"},
    {"frames", 0, "N", flag_limit, SETTING(report.frames),
     "how many frames of a stack text shows; 0 for all"},
    {"output", 'o', "FILE", flag_string, SETTING(output),
     "write a differential flame graph as folded stacks, in place of the table; - is standard "
     "output"},
    {.group = print_flags, .offset = SETTING(print)},
    {.group = trace_flags, .offset = SETTING(diff.trace)},
    {.group = dac_flags, .offset = SETTING(diff.trace.symbols)},
    {0},
};

struct answer {
    struct file_diff *files;
    const struct diff_report_options *options;
};

static struct error *write_answer(void *context, struct table *table)
{
    const struct answer *answer = context;

    return diff_report_write(&answer->files->diff, answer->files->metric, answer->options, table);
}

/* The rows of a program have no room for it. */
static struct error *tell_scale(const struct file_diff *files, struct observer *observer)
{
    CLEANUP(buffer_deinit) struct buffer scale = {0};

    diff_describe_scale(&files->diff, &scale);
    notify(observer, NOTICE_INFO, "The rows are of %s. %s",
           files->metric ? files->metric->metric->name : REQUESTS_METRIC, buffer_string(&scale));
    return buffer_check(&scale);
}

static struct error *print(struct file_diff *files, struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    bool is_gate_in_doubt = settings->print.fail_if.count > 0 && !settings->diff.metric;

    if (files->is_of_heaps)
        return print_heap_growth(&files->heaps[DIFF_OLD], &files->heaps[DIFF_NEW], &settings->print,
                                 invocation->observer);
    if (!settings->has_threshold)
        settings->report.changes.threshold = -1;
    settings->report.shows_others = !settings->diff.metric && !is_gate_in_doubt;
    if (settings->print.format != FORMAT_TEXT)
        TRY(tell_scale(files, invocation->observer));
    return printer_write(&settings->print, write_answer,
                         &(struct answer){files, &settings->report});
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *paths = &invocation->arguments.operands;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(file_diff_deinit) struct file_diff files = {0};

    if (settings->output && settings->print.fail_if.count > 0)
        return error_usage("--fail-if tests a table, and --output writes none");
    if (settings->output) {
        TRY(output_open(&file, &(struct output_request){settings->output}));
        TRY(check_output_apart(&file, paths, &settings->diff.trace.files));
    }
    TRY(file_diff_read(&files, paths->items[0], paths->items[1], &settings->diff,
                       invocation->observer));
    return settings->output ? file_diff_export(&files, &file, invocation->observer)
                            : print(&files, invocation);
}

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Show what changed between two traces, or two heaps",
    .examples = "clrlens diff monday.nettrace tuesday.nettrace\n"
                "clrlens diff old.nettrace new.nettrace --metric requests\n"
                "clrlens diff old.nettrace new.nettrace --metric alloc --fail-if 'delta > 1MB'\n"
                "clrlens diff old.nettrace new.nettrace -o - | flamegraph.pl > diff.svg",
    .details = "It lists only changes that chance does not explain, the largest first. Without "
               "--metric the table is of the first metric that both traces have, and text goes on "
               "to the others. For two heaps it is 'clrlens heap diff'.",
    .min_operands = 2,
    .max_operands = 2,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
