#include "analysis/viewer/heap_summary.h"
#include "analysis/viewer/trace_summary.h"
#include "base/file.h"
#include "base/file_name.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/view/browser.h"
#include "cli/view/notebook.h"
#include "output/html/page.h"
#include "session/heap_input.h"
#include "session/trace_input.h"

struct settings {
    const char *output;
    bool stays_closed;
    struct trace_settings trace;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write, or - for standard output; by default beside the last FILE"},
    {"no-open", 0, NULL, flag_switch, offsetof(struct settings, stays_closed),
     "do not open the page in a browser"},
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {0},
};

enum {
    MAX_HEAPS = 2
};

/* A page in the making. Zero-initialised, it may be deinitialised. */
struct view {
    struct notebook notebook;
    struct table *page;
    struct words traces;
    struct words dumps;
    const struct words *symbol_directories;
    struct rooted_heap heaps[MAX_HEAPS];
    struct named_heap named[MAX_HEAPS];
    size_t heap_count;
};

static void view_deinit(struct view *view)
{
    for (size_t i = 0; i < MAX_HEAPS; i++)
        rooted_heap_deinit(&view->heaps[i]);
    table_cleanup(&view->page);
    notebook_deinit(&view->notebook);
}

static struct error *sort_files(struct view *view, const struct words *paths)
{
    separate_heap_dumps(paths, &view->dumps, &view->traces);
    if (view->dumps.count > MAX_HEAPS)
        return error_hint(error_usage("%zu heap dumps are given", view->dumps.count),
                          "A page shows one, or the growth from one to a later one.");
    return NULL;
}

static struct error *add_heap(struct view *view, struct data_file *file, uint32_t pid)
{
    struct rooted_heap *heap = &view->heaps[view->heap_count];

    TRY(heap_read(file, pid, view->symbol_directories, &view->notebook.observer, &heap->graph));
    TRY(rooted_heap_find_roots(heap, &view->notebook.observer));
    view->named[view->heap_count++] = (struct named_heap){path_base_name(file->name), &heap->roots};
    return NULL;
}

static struct error *add_heap_file(struct view *view, const char *path, uint32_t pid)
{
    CLEANUP(data_file_deinit) struct data_file file = {0};

    TRY(data_file_open(&file, path, READ_ONCE));
    return add_heap(view, &file, pid);
}

/* A walk that cannot be read costs the page only its views of the heap. */
static void add_heap_walk(struct view *view, uint32_t pid)
{
    struct observer *observer = &view->notebook.observer;
    struct error *error;

    if (view->traces.count > 1 || is_stream(view->traces.items[0]))
        notify(observer, NOTICE_INFO, "To see a trace's heap walk, view its file alone.");
    else if ((error = add_heap_file(view, view->traces.items[0], pid)))
        notify_error(observer, error);
}

static struct error *summarise_traces(struct view *view, struct trace_input *input)
{
    CLEANUP(trace_summary_cleanup) struct trace_summary *summary = NULL;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    uint32_t pid;

    TRY(trace_summary_create(&input->trace, &summary));
    TRY(trace_input_read(input));
    if (input->is_filtered)
        notify(input->observer, NOTICE_INFO,
               "The page has only the events that the filters picked.");
    if (view->dumps.count == 0 && trace_summary_has_heap_walk(summary, &pid))
        add_heap_walk(view, pid);

    for (size_t i = 0; i < input->files.count; i++)
        buffer_printf(&name, "%s%s", i > 0 ? ", " : "", path_base_name(input->files.files[i].name));
    TRY(buffer_check(&name));
    return trace_summary_write(summary, buffer_string(&name), input->observer, view->page);
}

static struct error *write_traces(struct view *view, const struct trace_settings *settings)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};

    TRY(trace_input_init(&input, settings, TRACE_STACKS, &view->notebook.observer));
    if (view->traces.count == 0)
        return input.is_filtered ? error_usage("filters are for traces; a heap is shown whole")
                                 : NULL;

    CLEANUP(error_cleanup) struct error *error = trace_input_open(&input, &view->traces);
    /* What a pipe holds is known only once it is open. */
    if (input.files.count == 1 && view->dumps.count == 0 &&
        !data_file_has_events(input.files.files))
        return add_heap(view, input.files.files, ANY_PID);
    return TAKE(error) ?: summarise_traces(view, &input);
}

static struct error *write_heaps(struct view *view)
{
    struct observer *observer = &view->notebook.observer;

    for (size_t i = 0; i < view->dumps.count; i++)
        TRY(add_heap_file(view, view->dumps.items[i], ANY_PID));
    if (view->heap_count == 0)
        return NULL;

    int64_t later = view->heaps[1].graph.origin.time_utc;
    if (later != 0 && later < view->heaps[0].graph.origin.time_utc)
        notify(observer, NOTICE_WARNING, "%s was taken before %s, so growth is shown backwards.",
               view->named[1].name, view->named[0].name);
    return heap_summary_write(view->named, view->heap_count, observer, view->page);
}

static struct error *write_page(const struct invocation *invocation, struct outfile *file)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(view_deinit)
    struct view view = {.symbol_directories = &settings->trace.symbol_directories};

    notebook_init(&view.notebook, invocation->observer);
    TRY(sort_files(&view, &invocation->arguments.operands));
    TRY(page_create(file, &view.page));
    TRY(write_traces(&view, &settings->trace));
    TRY(write_heaps(&view));
    TRY(notebook_write(&view.notebook, view.page));
    return page_finish(view.page);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *paths = &invocation->arguments.operands;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};

    append_derived_name(&name, paths->items[paths->count - 1], ".html");
    TRY(buffer_check(&name));

    const char *output = settings->output ?: buffer_string(&name);
    TRY(outfile_init_apart(&file, output, paths->items, paths->count));
    if (isatty(file.fd))
        return error_usage("a page is not for a terminal: redirect it, or name a file with -o");
    TRY(write_page(invocation, &file));
    TRY(outfile_publish(&file));

    bool is_opened = !settings->stays_closed && !is_stream(output) && browser_open(output);
    notify(invocation->observer, NOTICE_INFO, "Wrote %s (%s). %s", file.path,
           human_bytes(file.written).text,
           is_opened ? "Opening it in the browser." : "Any browser opens it, with no network.");
    return NULL;
}

const struct command view_command = {
    .name = "view",
    .operands = "FILE...",
    .summary = "Write one web page to explore a trace or a heap in, and to share",
    .examples = "clrlens view shop.nettrace\n"
                "clrlens view before.gcdump after.gcdump -o growth.html\n"
                "clrlens view shop.nettrace --from 60s --to 65s",
    .details = "Several traces are merged, and two heap dumps show what grew. The page needs no "
               "network or server. Of a large trace it counts every event but lists a sample; "
               "the filters bring back the detail of a part.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
