#include "cli/alloc_capture.h"

#include "analysis/reports/leaks.h"
#include "cli/heap_answers.h"
#include "jobs/trace_input.h"

#define SETTING(name) offsetof(struct alloc_settings, name)

const struct flag alloc_capture_flags[] = {
    {.group = target_flags, .offset = SETTING(recorder.live.target)},
    {"output", 'o', "FILE", flag_string, SETTING(recorder.output),
     "where to save the trace (default PROGRAM_DATE_TIME.nettrace)"},
    {"duration", 0, "TIME", flag_duration, SETTING(recorder.live.duration), "stop after this long"},
    {"native", 0, NULL, flag_switch, SETTING(recorder.sampling.wants_native),
     "take native frames too, from the runtime's allocator down to the host"},
    {"malloc", 0, NULL, flag_switch, SETTING(recorder.sampling.samples_malloc),
     "sample native memory instead: malloc, its family and anonymous mmap"},
    {"frames", 0, "N", flag_limit, SETTING(report.frames),
     "how many frames of a stack text shows; 0 for all"},
    {.group = symbol_flags, .offset = SETTING(reading.symbols)},
    {.group = print_flags, .offset = SETTING(print)},
    {0},
};

static struct error *explain_no_walk(const struct report *report, const char *path)
{
    if (!leaks_has_samples(report))
        return report_missing(report);
    return error_hint(
        error_new("%s holds no heap walk, so what holds the objects is not known", path),
        "'clrlens leaks TARGET' walks the heap when it is stopped, or when a command after '--' "
        "exits normally. For any other process, give a --duration that ends first. 'clrlens report "
        "alloc %s' shows what was allocated.",
        file_to_paste(path));
}

struct error *alloc_print(const struct alloc_settings *settings, const struct report_kind *kind,
                          const struct words *paths, struct observer *observer)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(report_cleanup) struct report *report = NULL;

    TRY(trace_input_init(&input, &settings->reading, TRACE_STACKS, observer));
    if (settings->print.format == FORMAT_TEXT)
        trace_input_address_people(&input);
    TRY(trace_input_open(&input, paths));
    TRY(report_create(kind, &input.trace, &settings->report, &report));
    TRY(trace_input_read(&input));
    if (report_is_empty(report) && kind == &leaks_report)
        return explain_no_walk(report, paths->items[0]);
    if (report_is_empty(report))
        notify(observer, NOTICE_WARNING,
               source_is_complete(input.trace.info)
                   ? "the process allocated too little for a single sample"
                   : "the recording is incomplete, and no sample reached it");
    return print_report(report, &settings->print);
}

struct error *alloc_capture(const struct alloc_settings *settings, const struct report_kind *kind,
                            struct invocation *invocation)
{
    CLEANUP(recording_outcome_deinit) struct recording_outcome outcome = {0};
    struct recorder_settings recorder = settings->recorder;

    recorder.sampling.is_asked_for = true;
    recorder.sampling.walks_heap = kind == &leaks_report && !recorder.sampling.samples_malloc;
    recorder.sampling.dac = settings->reading.symbols.dac;
    recorder.needs_stdout = settings->print.format != FORMAT_TEXT;
    struct error *result = record_target(&recorder, &invocation->caller, &outcome);
    bool lacks_walk = recorder.sampling.walks_heap && outcome.has_ended_early;
    if (!result && !lacks_walk && !is_stream(outcome.path))
        result =
            alloc_print(settings, kind, &(struct words){{outcome.path}, 1}, invocation->observer);
    TRY(recording_settle(&outcome, result, &invocation->caller));
    if (lacks_walk && !is_stream(outcome.path))
        notify(invocation->observer, NOTICE_INFO,
               "'clrlens report alloc %s' shows what was allocated.", file_to_paste(outcome.path));
    return NULL;
}
