#include "analysis/event_rows.h"
#include "cli/command.h"
#include "cli/printer.h"
#include "jobs/live_events.h"
#include "jobs/trace_input.h"

struct settings {
    struct trace_settings trace;
    struct print_settings print;
    struct live_settings live;
    struct kernel_settings kernel;
    bool shows_stacks;
    size_t frames;
};

static struct error *flag_route(const struct flag *flag, const char *text, void *setting)
{
    int choice;

    TRY(flag_choice(flag, text, &choice));
    *(enum live_route *)setting = choice ? VIA_ETW : VIA_EVENTPIPE;
    return NULL;
}

static const struct flag flags[] = {
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {"stacks", 0, NULL, flag_switch, offsetof(struct settings, shows_stacks),
     "show the stack that caused each event, innermost frame first"},
    {"frames", 0, "N", flag_limit, offsetof(struct settings, frames),
     "how many frames of a stack text shows; 0 for all"},
    {.group = event_print_flags, .offset = offsetof(struct settings, print)},
    {.group = live_flags, .offset = offsetof(struct settings, live)},
    {"via", 0, "eventpipe|etw", flag_route, offsetof(struct settings, live.route),
     "what carries a TARGET's events (default eventpipe); etw is for Windows",
     (const char *const[]){"eventpipe", "etw", NULL}},
    {"cpu", 0, NULL, flag_switch, offsetof(struct settings, kernel.cpu),
     "with --via etw: also the kernel's samples of running threads"},
    {"os", 0, NULL, flag_switch, offsetof(struct settings, kernel.os),
     "with --via etw: also the kernel's processes, images and files"},
    {0},
};

static struct error *print_events(struct trace_input *input, const struct settings *settings)
{
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(printer_init(&printer, &settings->print));
    CLEANUP(event_rows_deinit)
    struct event_rows rows = {
        .table = printer.table,
        .catalog = &input->catalog,
        .frames = &input->frames,
        .symbolizer = settings->shows_stacks ? input->symbolizer : NULL,
        .frame_limit = settings->frames,
    };
    symbolizer_keep_offsets(input->symbolizer);
    if (table_is_for_people(printer.table))
        trace_input_address_people(input);
    /* A program gets only the rows that it asked for. */
    if (table_is_for_people(printer.table))
        filter_keep_loss(input->filter);
    input->log = printer.table;

    TRY(event_rows_begin(&rows));
    for (;;) {
        const struct event *event;
        TRY(trace_input_next(input, &event));
        if (!event)
            return table_end(printer.table);
        TRY(event_rows_add(&rows, event));
    }
}

static struct error *print_live(struct live_events *events, struct trace_input *input,
                                struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;

    TRY(live_events_init(events, input, &settings->trace, &settings->live, &settings->kernel,
                         &invocation->caller));
    notify(invocation->observer, NOTICE_INFO, "Listening to %s. Ctrl-C stops.",
           live_label(events->live));
    TRY(print_events(input, settings));
    live_events_finish(events);
    return NULL;
}

static struct error *run_on_target(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    enum trace_need need = settings->shows_stacks ? TRACE_STACKS : TRACE_ORDERED;
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(live_events_deinit) struct live_events events = {0};

    TRY(trace_input_init(&input, &settings->trace, need, invocation->observer));
    struct error *error = print_live(&events, &input, invocation);
    return live_conclude(events.live, error);
}

static struct error *run_on_file(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    enum trace_need need = settings->shows_stacks ? TRACE_NAMES_FIRST : TRACE_ORDERED;
    CLEANUP(trace_input_deinit) struct trace_input input = {0};

    TRY(trace_input_init(&input, &settings->trace, need, invocation->observer));
    TRY(trace_input_open(&input, &invocation->arguments.operands));
    return print_events(&input, settings);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct live_settings *live = &settings->live;
    bool has_target = invocation->arguments.launch || target_is_given(&live->target);

    if (has_target == (invocation->arguments.operands.count > 0))
        return error_usage("events needs either a FILE, or a TARGET such as -p PID");
    if (!has_target && live_settings_are_given(live))
        return error_hint(error_usage("flags that choose what to record need a TARGET"),
                          "To pick from a file, use --event, --provider, --from and --to.");
    if (kernel_is_asked_for(&settings->kernel) && live->route != VIA_ETW)
        return error_hint(error_usage("--cpu and --os need --via etw"),
                          "'clrlens record' has them on Linux too.");
    return has_target ? run_on_target(invocation) : run_on_file(invocation);
}

const struct command events_command = {
    .name = "events",
    .operands = "FILE...|TARGET",
    .summary = "List events in time order, with their fields and stacks",
    .examples =
        "clrlens events app.nettrace --event 'Exception*' --stacks\n"
        "clrlens events app.nettrace --where 'AllocationKind == Large && ObjectSize > 1MB'\n"
        "clrlens events app.nettrace --provider 'MyCompany-*' --format jsonl\n"
        "clrlens events -p 1234 --event GCStart --provider MyCompany-Shop,'*Runtime'",
    .details =
        "--where compares fields, and the columns time_ms, pid, tid, provider, event and id, "
        "by == != < <= > >=, by ~ and !~ with a glob, and by & with flags. Join comparisons "
        "with && || ! and parentheses. A member of a struct is Outer.Inner.",
    .can_launch = true,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
