#include "cli/alloc_capture.h"

static const struct flag flags[] = {
    {.group = alloc_capture_flags},
    {"via", 0, "ROUTE", flag_choice, offsetof(struct alloc_settings, recorder.sampling.via),
     "auto (the default) ends with a snapshot if it can; agent always walks the heap",
     (const char *const[]){"auto", "agent", NULL}},
    {.group = dac_flags, .offset = offsetof(struct alloc_settings, reading.symbols)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    const struct alloc_settings *settings = invocation->settings;
    const struct recorder_settings *recorder = &settings->recorder;
    const struct words *files = &invocation->arguments.operands;

    if (files->count == 0)
        return alloc_capture(settings, &leaks_report, invocation);
    if (invocation->arguments.launch || target_is_given(&recorder->live.target))
        return error_usage("give either a file or a process, not both");
    if (recorder->output || recorder->live.duration || settings->recorder.sampling.wants_native)
        return error_usage("--output, --duration and --native are for a process, not for a file");
    if (recorder->sampling.samples_malloc)
        return error_usage("--malloc is for a process; a file says itself what was sampled");
    return alloc_print(settings, &leaks_report, files, invocation->observer);
}

const struct command leaks_command = {
    .name = "leaks",
    .operands = "TARGET|FILE",
    .summary = "Trace objects that stay alive to the line that made them and the field that holds "
               "them",
    .examples = "clrlens leaks -p 1234 --duration 60s -o shop.nettrace\n"
                "clrlens leaks -p 1234 --duration 60s --malloc\n"
                "clrlens leaks shop.nettrace --frames 0",
    .details =
        "It samples allocations until the duration or Ctrl-C, and then takes a snapshot "
        "of the heap, or walks it. It sees only objects that were made meanwhile, so let it run "
        "while memory grows. The 'heap' commands and 'report alloc' read its file too.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct alloc_settings),
    .run = run,
};
