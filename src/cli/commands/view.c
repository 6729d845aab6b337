#include "jobs/view.h"

#include <stdio.h>

#include "base/file_name.h"
#include "base/units.h"
#include "cli/browser.h"
#include "cli/heap_operand.h"
#include "cli/output.h"

struct settings {
    const char *output;
    bool stays_closed;
    const char *baseline;
    bool has_heap;
    bool has_values;
    struct trace_settings trace;
    struct heap_settings heap;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write, or - for standard output; by default beside the last FILE"},
    {"no-open", 0, NULL, flag_switch, offsetof(struct settings, stays_closed),
     "do not open the page in a browser"},
    {"baseline", 0, "FILE", flag_string, offsetof(struct settings, baseline),
     "also show what changed since this earlier trace, with a differential flame graph"},
    {"heap", 0, NULL, flag_switch, offsetof(struct settings, has_heap),
     "also show the heap of a running process, from a snapshot"},
    {"values", 0, NULL, flag_switch, offsetof(struct settings, has_values),
     "include the repeated strings and the fields of a few objects of each type, which may be "
     "secret; it needs a core or a process"},
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {.group = dac_flags, .offset = offsetof(struct settings, trace.symbols)},
    {.group = target_flags, .offset = offsetof(struct settings, heap.capture.live.target)},
    {"force", 0, NULL, flag_switch, offsetof(struct settings, heap.capture.walk.is_forced),
     "go ahead even if the snapshot may not fit in the process's memory"},
    {0},
};

static struct error *open_page(struct outfile *file, const char *path, const struct words *inputs)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    buffer_puts(&name, "process_");
    append_time_stamp(&name);
    TRY(buffer_check(&name));
    return output_open(
        file, &(struct output_request){
                  path, inputs->count > 0 ? inputs->items[inputs->count - 1] : buffer_string(&name),
                  ".html", "a page is not for a terminal"});
}

static struct error *write_page(struct invocation *invocation, bool has_target,
                                struct outfile *file)
{
    struct settings *settings = invocation->settings;
    struct view_request request = {&invocation->arguments.operands, &settings->trace,
                                   settings->baseline, settings->has_values};
    CLEANUP(live_cleanup) struct live *live = NULL;
    char input[32];

    if (!has_target)
        return view_write(&request, file, invocation->observer);
    settings->heap.capture.symbols = settings->trace.symbols;
    TRY(heap_operand_connect(&live, &settings->heap, invocation));
    TRY(heap_await_moment(&settings->heap.capture, live));
    snprintf(input, sizeof(input), "-p %d", live_target(live)->process.pid);
    request.live = live;
    request.live_input = input;
    request.capture = &settings->heap.capture;
    request.has_live_heap = settings->has_heap || settings->has_values;
    return heap_conclude(live, view_write(&request, file, invocation->observer));
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *paths = &invocation->arguments.operands;
    bool has_target = heap_target_is_given(&settings->heap, invocation);
    CLEANUP(outfile_deinit) struct outfile file = {0};

    if (paths->count == 0 && !has_target)
        return error_usage("view needs a FILE, or a TARGET such as -p PID");
    if (settings->baseline && paths->count == 0)
        return error_usage("--baseline needs a trace to compare it with");
    if (settings->has_heap && !has_target)
        return error_usage("--heap is for a process; the heap of a file is always shown");

    TRY(open_page(&file, settings->output, paths));
    bool is_file = file.target;
    TRY(write_page(invocation, has_target, &file));

    bool is_opened = !settings->stays_closed && is_file && open_in_browser(file.path);
    notify(invocation->observer, NOTICE_INFO, "Wrote %s (%s). %s", file.path,
           human_bytes(file.written).text,
           is_opened ? "Opening it in the browser." : "Any browser opens it, with no network.");
    return NULL;
}

const struct command view_command = {
    .name = "view",
    .operands = "FILE...|TARGET",
    .summary = "Write one web page to explore a trace, a heap or a process in, and to share",
    .examples = "clrlens view shop.nettrace\n"
                "clrlens view before.gcdump after.gcdump -o growth.html\n"
                "clrlens view new.nettrace --baseline old.nettrace\n"
                "clrlens view -p 1234 --heap\n"
                "clrlens view shop.nettrace --from 60s --to 65s",
    .details = "Several traces are merged, and two heap dumps show what grew. A core or a running "
               "process shows its threads, async methods and memory. The page needs no network or "
               "server. Of a large trace it counts every event but lists a sample; filter it to "
               "see every event of one part.",
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
