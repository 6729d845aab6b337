#include "jobs/view.h"

#include <assert.h>
#include <sys/stat.h>

#include "analysis/viewer/diff_summary.h"
#include "analysis/viewer/trace_summary.h"
#include "base/file.h"
#include "jobs/diff.h"
#include "jobs/live_snapshot.h"
#include "jobs/view_heaps.h"
#include "jobs/view_process.h"
#include "output/html/page.h"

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
    const struct view_request *request;
    struct view_heaps heaps;
    struct snapshot_input snapshot; /* of the last core or the target, while it is needed */
};

static void view_deinit(struct view *view)
{
    snapshot_input_deinit(&view->snapshot);
    view_heaps_deinit(&view->heaps);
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

static struct data_file *find_last_core(const struct trace_files *files)
{
    for (size_t i = files->dump_count; i-- > 0;) {
        if (files->dumps[i].format == FILE_CORE)
            return &files->dumps[i];
    }
    return NULL;
}

/* Only reading a trace shows whether it holds a heap walk, which takes a second pass. */
static struct error *open_files(struct trace_input *input, const struct view_request *request)
{
    struct trace_files *files = &input->files;

    TRY(trace_input_identify(input, request->paths, READ_AGAIN));
    TRY(trace_files_set_dumps_aside(files));
    if (files->dump_count + request->has_live_heap > MAX_VIEWED_HEAPS)
        return error_hint(
            error_usage("%zu heap dumps are given", files->dump_count + request->has_live_heap),
            "A page shows one, or the growth from one to a later one.");
    if (files->count == 0 && input->is_filtered)
        return error_usage("filters are for traces; a heap is shown whole");
    if (request->has_values && !request->live &&
        (files->dump_count == 0 || files->dumps[files->dump_count - 1].format != FILE_CORE))
        return error_hint(
            error_usage("only a core or a process has contents of objects"),
            "Name a running process, or make the last heap a core from 'clrlens dump'.");
    return NULL;
}

/* A walk that cannot be read costs the page only its views of the heap. */
static void add_heap_walk(struct view *view, struct trace_files *files, uint32_t pid)
{
    if (files->count > 1)
        notify(&view->observer, NOTICE_INFO, "To see a trace's heap walk, view its file alone.");
    else
        notify_error(&view->observer, view_heaps_read(&view->heaps, files->files, pid,
                                                      &view->request->trace->symbols));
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
    if (input->files.dump_count == 0 && !view->request->has_live_heap &&
        trace_summary_has_heap_walk(summary, &pid))
        add_heap_walk(view, &input->files, pid);

    for (size_t i = 0; i < input->files.count; i++)
        buffer_printf(&name, "%s%s", i > 0 ? ", " : "", path_base_name(input->files.files[i].name));
    TRY(buffer_check(&name));
    return trace_summary_write(summary, buffer_string(&name), input->observer, view->page);
}

/* It reads the trace once more, as `diff` would. */
static struct error *write_changes(struct view *view, const struct trace_files *files)
{
    const struct view_request *request = view->request;
    CLEANUP(file_diff_deinit) struct file_diff diff = {0};
    struct stat status;

    if (files->count != 1)
        return error_hint(error_usage("a baseline is compared with one trace"),
                          "For the growth of a heap, name both dumps, the earlier first.");
    if (is_standard_stream(files->files->path) ||
        (stat(files->files->path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return error_usage("a trace with a baseline is read twice, so it cannot be a pipe");
    TRY(file_diff_read(&diff, request->baseline, files->files->path,
                       &(struct diff_settings){.trace = *request->trace}, &view->observer));
    return diff_summary_write(&diff.diff, path_base_name(request->baseline), view->page);
}

/* A small core has the threads but no heap, and a process that hangs may not be forked. */
static struct error *do_without_heap(struct view *view, struct error *error)
{
    if (!error || error->kind == ERROR_CANCELLED)
        return error;
    notify_error(&view->observer, error_context(error, "the page lacks a heap"));
    snapshot_input_deinit(&view->snapshot);
    return NULL;
}

static struct error *read_core(struct view *view, struct data_file *file)
{
    const struct view_request *request = view->request;
    bool has_threads;

    TRY(snapshot_input_open_core(&view->snapshot, file, &request->trace->symbols, &view->observer));
    TRY(view_core(&view->snapshot, request->has_values, view->page, &has_threads));

    struct error *error = view_heaps_read_snapshot(&view->heaps, &view->snapshot);
    return has_threads ? do_without_heap(view, error) : error;
}

static struct error *read_files(struct view *view)
{
    const struct view_request *request = view->request;
    CLEANUP(trace_input_deinit) struct trace_input input = {0};

    TRY(trace_input_init(&input, request->trace, TRACE_STACKS, &view->observer));
    trace_input_address_people(&input);
    TRY(open_files(&input, request));
    if (request->baseline)
        TRY(write_changes(view, &input.files));
    if (input.files.count > 0)
        TRY(write_traces(view, &input));

    const struct data_file *core = request->live ? NULL : find_last_core(&input.files);
    for (size_t i = 0; i < input.files.dump_count; i++) {
        struct data_file *file = &input.files.dumps[i];
        TRY(file == core ? read_core(view, file)
                         : view_heaps_read(&view->heaps, file, ANY_PID, &request->trace->symbols));
    }
    return NULL;
}

static struct error *read_target(struct view *view, struct ipc_client *client)
{
    const struct view_request *request = view->request;

    TRY(view_target(request->capture, request->live, request->live_input, request->has_values,
                    view->page));
    if (!request->has_live_heap)
        return NULL;
    return do_without_heap(view, live_snapshot_open(request->capture, client, &view->snapshot)
                                     ?: view_heaps_read_snapshot(&view->heaps, &view->snapshot));
}

/* What the target's capture warns of belongs in the page too. */
static struct error *observe_target(struct view *view)
{
    struct ipc_client *client = live_target(view->request->live);
    struct observer *own = TAKE_AND_RESET(client->observer, &view->observer);
    struct error *error = read_target(view, client);

    client->observer = own;
    return error;
}

struct error *view_write(const struct view_request *request, struct outfile *file,
                         struct observer *observer)
{
    CLEANUP(view_deinit)
    struct view view = {observer_follow(observer, on_notice), observer, .request = request,
                        .heaps.observer = &view.observer};

    assert(!request->live || request->has_live_heap || !request->has_values);
    TRY(check_output_apart(file, request->paths, &request->trace->files));
    if (request->baseline)
        TRY(outfile_check_apart(file, &(struct words){{request->baseline}, 1}));
    TRY(page_create(file, &view.page));
    if (request->paths->count > 0)
        TRY(read_files(&view));
    if (request->live)
        TRY(observe_target(&view));
    if (!request->has_values)
        snapshot_input_deinit(&view.snapshot);
    TRY(view_heaps_write(&view.heaps, view.snapshot.snapshot, view.page));
    TRY(request->write_more ? request->write_more(request->context, view.page) : NULL);
    TRY(write_notes(&view));
    TRY(page_finish(view.page));
    return outfile_publish(file);
}
