#include "analysis/digest/heap_digest.h"
#include "analysis/digest/trace_digest.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/browser.h"
#include "cli/heap_answers.h"
#include "cli/notebook.h"
#include "cli/trace_input.h"
#include "output/html/page.h"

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

/* What goes into the page. */
struct contents {
    struct words traces;
    struct words heaps;
};

static struct error *sort_files(const struct words *paths, struct contents *contents)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        struct words *list = is_heap_dump_file(path) ? &contents->heaps : &contents->traces;
        list->items[list->count++] = path;
    }
    if (contents->heaps.count > 2)
        return error_hint(error_usage("%zu heap dumps are given", contents->heaps.count),
                          "A page shows one, or the growth from one to a later one.");
    return NULL;
}

static struct error *write_traces(struct contents *contents, const struct trace_settings *settings,
                                  struct observer *observer, struct table *page)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(trace_digest_cleanup) struct trace_digest *digest = NULL;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    const struct words *paths = &contents->traces;

    TRY(trace_input_init(&input, settings, TRACE_STACKS, observer));
    if (paths->count == 0)
        return input.is_filtered ? error_usage("filters are for traces; a heap is shown whole")
                                 : NULL;
    TRY(trace_input_open(&input, paths));
    TRY(trace_digest_create(&input.trace, &digest));
    TRY(trace_input_read(&input));

    if (input.is_filtered)
        notify(observer, NOTICE_INFO, "The page has only the events that the filters picked.");
    if (trace_digest_has_heap_walk(digest) && contents->heaps.count == 0) {
        if (paths->count == 1 && !is_stream(paths->items[0]))
            contents->heaps = *paths;
        else
            notify(observer, NOTICE_INFO, "To see a trace's heap walk, view its file alone.");
    }
    for (size_t i = 0; i < paths->count; i++)
        buffer_printf(&name, "%s%s", i > 0 ? ", " : "", path_base_name(input.files.files[i].name));
    TRY(buffer_check(&name));
    return trace_digest_write(digest, buffer_string(&name), observer, page);
}

static struct error *write_heaps(const struct words *paths, struct observer *observer,
                                 struct table *page)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap first = {0};
    CLEANUP(rooted_heap_deinit) struct rooted_heap second = {0};
    struct named_heap named[2];

    for (size_t i = 0; i < paths->count; i++) {
        struct rooted_heap *heap = i == 0 ? &first : &second;
        TRY(heap_load_file(paths->items[i], ANY_PID, observer, &heap->graph));
        TRY(rooted_heap_find_roots(heap, observer));
        named[i] = (struct named_heap){path_base_name(paths->items[i]), &heap->roots};
    }
    if (second.graph.origin.time_utc != 0 &&
        second.graph.origin.time_utc < first.graph.origin.time_utc)
        notify(observer, NOTICE_WARNING, "%s was taken before %s, so growth is shown backwards.",
               named[1].name, named[0].name);
    return paths->count > 0 ? heap_digest_write(named, paths->count, observer, page) : NULL;
}

static struct error *write_page(const struct invocation *invocation, struct outfile *file)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(notebook_deinit) struct notebook notebook;
    CLEANUP(table_cleanup) struct table *page = NULL;
    struct contents contents = {0};

    notebook_init(&notebook, invocation->observer);
    TRY(sort_files(&invocation->arguments.operands, &contents));
    TRY(page_create(file, &page));
    TRY(write_traces(&contents, &settings->trace, &notebook.observer, page));
    TRY(write_heaps(&contents.heaps, &notebook.observer, page));
    TRY(notebook_write(&notebook, page));
    return page_finish(page);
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
