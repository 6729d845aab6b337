#include "cli/alloc_capture.h"

#define SETTING(name) offsetof(struct alloc_settings, name)

static const struct flag flags[] = {
    {.group = alloc_capture_flags},
    {"exact", 0, NULL, flag_switch, SETTING(recorder.sampling.is_exact),
     "count every allocation, at a great cost; only with -- COMMAND"},
    {"via", 0, "ROUTE", flag_choice, SETTING(recorder.sampling.via),
     "agent, eventpipe, or auto (the default), which uses the agent if it can be loaded",
     (const char *const[]){"auto", "agent", "eventpipe", NULL}},
    {"by", 0, "KEY", flag_grouping, SETTING(report.by), "type (the default), method or stack",
     (const char *const[]){"type", "method", "stack", NULL}},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    const struct alloc_settings *settings = invocation->settings;
    const struct sampling_settings *sampling = &settings->recorder.sampling;

    if (sampling->samples_malloc && sampling->is_exact)
        return error_usage("--exact is for the managed heap, not for --malloc");
    if (sampling->samples_malloc && sampling->via == SAMPLE_VIA_EVENTPIPE)
        return error_usage("--malloc needs the agent");
    if (sampling->is_exact && !invocation->arguments.launch)
        return error_hint(error_usage("--exact needs a command after '--'"),
                          "A runtime reports every allocation only if it is asked at its start.");
    if ((sampling->is_exact || sampling->wants_native) && sampling->via == SAMPLE_VIA_EVENTPIPE)
        return error_usage("%s needs the agent", sampling->is_exact ? "--exact" : "--native");
    if (sampling->is_exact)
        notify(invocation->observer, NOTICE_INFO,
               "--exact costs about half a microsecond for each object, so code that does little "
               "but allocate runs dozens of times slower.");
    return alloc_capture(settings, &alloc_report, invocation);
}

const struct command alloc_command = {
    .name = "alloc",
    .operands = "TARGET",
    .summary = "Sample what a process allocates, where, and how much of it stays alive",
    .examples = "clrlens alloc -p 1234 --duration 30s\n"
                "clrlens alloc -n Shop --native -o shop.nettrace\n"
                "clrlens alloc --exact --by stack -- dotnet Tool.dll",
    .details = "It samples one object for every 100 KB, and counts every large one. It ends at the "
               "duration, at Ctrl-C or with the process, and prints 'report alloc' of the trace "
               "that it has saved. It never pauses the process.",
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct alloc_settings),
    .run = run,
};
