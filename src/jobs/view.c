#include "jobs/view.h"

#include "analysis/viewer/heap_summary.h"
#include "analysis/viewer/trace_summary.h"
#include "base/file.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/heap_input.h"
#include "output/html/page.h"

enum {
    MAX_HEAPS = 2
};

struct note {
    bool is_warning;
    const char *text;
};

/* A page in the making. */
struct view {
    struct observer observer; /* passes everything on, and keeps the notes for the page as well */
    struct observer *outer;
    VEC(struct note) notes;
    struct arena texts;
    bool has_lost_note;
    struct table *page;
    const struct symbol_settings *symbols;
    struct rooted_heap heaps[MAX_HEAPS];
    struct named_heap named[MAX_HEAPS];
    size_t heap_count;
};

static void view_deinit(struct view *view)
{
    for (size_t i = 0; i < MAX_HEAPS; i++)
        rooted_heap_deinit(&view->heaps[i]);
    table_cleanup(&view->page);
    vec_deinit(&view->notes);
    arena_deinit(&view->texts);
}

static struct error *keep_note(struct view *view, enum notice_kind kind, const char *text)
{
    struct note note = {kind == NOTICE_WARNING};

    TRY_ALLOC(note.text = arena_string(&view->texts, text));
    return vec_push(&view->notes, note);
}

static void on_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    struct view *view = CONTAINER_OF(observer, struct view, observer);

    /* A file that is read twice warns twice. */
    vec_for_each (note, &view->notes) {
        if (strcmp(note->text, text) == 0)
            return;
    }
    notify(view->outer, kind, "%s", text);
    if (kind == NOTICE_WARNING || kind == NOTICE_INFO) {
        CLEANUP(error_cleanup) struct error *error = keep_note(view, kind, text);
        view->has_lost_note |= error != NULL;
    }
}

static struct error *write_notes(const struct view *view)
{
    static const struct column columns[] = {{"is_warning", COLUMN_TEXT}, {"text", COLUMN_TEXT}};
    static const struct table_spec spec = {"notes", "notes", TABLE_COLUMNS(columns)};

    if (view->has_lost_note)
        return error_no_memory();
    TRY(table_begin(view->page, &spec));
    vec_for_each (note, &view->notes) {
        struct value cells[] = {value_bool(note->is_warning), value_text(note->text)};
        TRY(table_row(view->page, cells));
    }
    return table_end(view->page);
}

/* Only reading a trace shows whether it holds a heap walk, which takes a second pass. */
static struct error *open_files(struct trace_input *input, const struct words *paths)
{
    struct trace_files *files = &input->files;

    TRY(trace_input_identify(input, paths, READ_AGAIN));
    TRY(trace_files_set_dumps_aside(files));
    if (files->dump_count > MAX_HEAPS)
        return error_hint(error_usage("%zu heap dumps are given", files->dump_count),
                          "A page shows one, or the growth from one to a later one.");
    if (files->count == 0 && input->is_filtered)
        return error_usage("filters are for traces; a heap is shown whole");
    return NULL;
}

static struct error *add_heap(struct view *view, struct data_file *file, uint32_t pid)
{
    struct rooted_heap *heap = &view->heaps[view->heap_count];

    TRY(heap_read(file, pid, view->symbols, &view->observer, &heap->graph));
    TRY(rooted_heap_find_roots(heap, &view->observer));
    view->named[view->heap_count++] = (struct named_heap){path_base_name(file->name), &heap->roots,
                                                          gcdump_totals(&heap->graph).objects};
    return NULL;
}

/* A walk that cannot be read costs the page only its views of the heap. */
static void add_heap_walk(struct view *view, struct trace_files *files, uint32_t pid)
{
    if (files->count > 1)
        notify(&view->observer, NOTICE_INFO, "To see a trace's heap walk, view its file alone.");
    else
        notify_error(&view->observer, add_heap(view, files->files, pid));
}

static struct error *write_traces(struct view *view, struct trace_input *input)
{
    CLEANUP(trace_summary_cleanup) struct trace_summary *summary = NULL;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    uint32_t pid;

    TRY(trace_input_begin(input));
    TRY(trace_summary_create(&input->trace, &summary));
    TRY(trace_input_read(input));
    if (input->is_filtered)
        notify(input->observer, NOTICE_INFO,
               "The page has only the events that the filters picked.");
    if (input->files.dump_count == 0 && trace_summary_has_heap_walk(summary, &pid))
        add_heap_walk(view, &input->files, pid);

    for (size_t i = 0; i < input->files.count; i++)
        buffer_printf(&name, "%s%s", i > 0 ? ", " : "", path_base_name(input->files.files[i].name));
    TRY(buffer_check(&name));
    return trace_summary_write(summary, buffer_string(&name), input->observer, view->page);
}

static struct error *read_files(struct view *view, const struct words *paths,
                                const struct trace_settings *settings)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};

    TRY(trace_input_init(&input, settings, TRACE_STACKS, &view->observer));
    trace_input_address_people(&input);
    TRY(open_files(&input, paths));
    if (input.files.count > 0)
        TRY(write_traces(view, &input));
    for (size_t i = 0; i < input.files.dump_count; i++)
        TRY(add_heap(view, &input.files.dumps[i], ANY_PID));
    return NULL;
}

static struct error *write_heaps(struct view *view)
{
    struct observer *observer = &view->observer;

    if (view->heap_count == 0)
        return NULL;

    int64_t later = view->heaps[1].graph.origin.time_utc;
    if (later != 0 && later < view->heaps[0].graph.origin.time_utc)
        notify(observer, NOTICE_WARNING, "%s was taken before %s, so growth is shown backwards.",
               view->named[1].name, view->named[0].name);
    return heap_summary_write(view->named, view->heap_count, observer, view->page);
}

struct error *view_files(const struct words *paths, const struct trace_settings *settings,
                         struct outfile *file, struct observer *observer)
{
    CLEANUP(view_deinit)
    struct view view = {observer_follow(observer, on_notice), observer,
                        .symbols = &settings->symbols};

    TRY(check_output_apart(file, paths, &settings->files));
    TRY(page_create(file, &view.page));
    TRY(read_files(&view, paths, settings));
    TRY(write_heaps(&view));
    TRY(write_notes(&view));
    TRY(page_finish(view.page));
    return outfile_publish(file);
}
