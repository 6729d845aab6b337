#include "jobs/trace_files.h"

#include <assert.h>

#include "analysis/merge/placement.h"
#include "analysis/merge/process_matching.h"
#include "base/file.h"
#include "base/match.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/wording.h"

#define OFFSET_SYNTAX reword("Write it like b.nettrace=+1.5s or web2-*=-200ms.")

void trace_files_deinit(struct trace_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        data_file_deinit(&files->files[i]);
    for (size_t i = 0; i < files->dump_count; i++)
        data_file_deinit(&files->dumps[i]);
    for (size_t i = 0; files->surveys && i < files->count; i++)
        survey_deinit(&files->surveys[i]);
    free(files->files);
    free(files->dumps);
    free(files->surveys);
    manifests_deinit(&files->manifests);
    *files = (struct trace_files){0};
}

static struct error *parse_offset(const char *text, int64_t *offset)
{
    TRY(error_hint(parse_duration(text + (*text == '-' || *text == '+'), offset), OFFSET_SYNTAX));
    *offset *= *text == '-' ? -1 : 1;
    return NULL;
}

/* A path that is given exactly is that file alone, whatever else it might match. */
static size_t move_files(struct trace_files *files, const char *pattern, bool is_exact,
                         int64_t offset)
{
    size_t moved = 0;

    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->files[i].path;
        if (is_exact ? strcmp(pattern, path) == 0
                     : glob_match(pattern, path) || glob_match(pattern, path_base_name(path))) {
            files->surveys[i].offset = offset;
            moved++;
        }
    }
    return moved;
}

static struct error *apply_offset(struct trace_files *files, const char *text)
{
    const char *equals = strrchr(text, '=');
    CLEANUP(free_pointer) char *pattern = NULL;
    int64_t offset = 0;

    if (files->count == 1)
        return error_usage("it moves one file against another, and there is only one");
    if (!equals && files->count == 2)
        return parse_offset(text, &files->surveys[1].offset);
    if (!equals)
        return error_hint(error_usage("say which of the files is to move"), OFFSET_SYNTAX);
    TRY(parse_offset(equals + 1, &offset));
    TRY_ALLOC(pattern = strndup(text, (size_t)(equals - text)));
    if (move_files(files, pattern, true, offset) > 0 ||
        move_files(files, pattern, false, offset) > 0)
        return NULL;

    struct suggestions near = {.typed = pattern};
    for (size_t i = 0; i < files->count; i++)
        suggestions_offer(&near, strchr(pattern, '/') ? files->files[i].path
                                                      : path_base_name(files->files[i].path));
    return error_suggest(error_usage("'%s' is none of the files", pattern), &near);
}

static struct error *check_paths(const struct words *paths)
{
    size_t streams = 0;

    for (size_t i = 0; i < paths->count; i++)
        streams += is_standard_stream(paths->items[i]);
    if (streams > 1)
        return error_usage("standard input can be only one of the files");
    return paths->count > 0 ? NULL : error_usage("expected a FILE");
}

static struct error *survey_file(struct data_file *file, struct survey *survey)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(ignored_types_deinit) struct ignored_types ignored = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    struct source_options options = {&catalog, .machine = survey->machine, .any_order = true,
                                     .without_stacks = true, .ignored = &ignored};

    TRY(data_file_events(file, &options, &source));
    return error_context(survey_read(survey, source, &options), "%s", file->name);
}

static struct error *align(struct trace_files *files)
{
    const struct trace_files_request *request = &files->request;

    for (uint32_t i = 0; i < files->count; i++) {
        files->surveys[i].name = files->files[i].name;
        files->surveys[i].machine = i + 1;
        TRY(survey_file(&files->files[i], &files->surveys[i]));
    }
    place_traces(files->surveys, files->count, request->observer, &files->timeline);
    return enter_processes(files->surveys, files->count, request->catalog, request->observer,
                           &files->timeline.drops_duplicates);
}

static struct error *read_manifests(struct trace_files *files)
{
    const struct trace_files_request *request = &files->request;
    bool has_etl = false;

    for (size_t i = 0; i < request->settings->manifests.count; i++)
        TRY(manifests_add_file(&files->manifests, request->settings->manifests.items[i]));
    for (size_t i = 0; i < files->count; i++) {
        files->files[i].manifests = &files->manifests;
        has_etl |= files->files[i].format == FILE_ETL;
    }
    if (files->manifests.texts.count > 0 && !has_etl)
        notify(request->observer, NOTICE_WARNING,
               reword("the manifest is ignored: it is for ETL files"));
    return NULL;
}

static struct error *prepare(struct trace_files *files)
{
    const struct words *offsets = &files->request.settings->offsets;

    assert(files->count > 0);
    TRY_ALLOC(files->surveys = calloc(files->count, sizeof(*files->surveys)));
    for (size_t i = 0; i < offsets->count; i++)
        TRY(error_context(apply_offset(files, offsets->items[i]), "%s", reword("the offset")));
    if (files->count > 1)
        TRY(align(files));
    return read_manifests(files);
}

struct error *trace_files_open(struct trace_files *files, const struct trace_files_request *request)
{
    const struct words *paths = request->paths;

    *files = (struct trace_files){*request};
    TRY(check_paths(paths));
    TRY_ALLOC(files->files = calloc(paths->count, sizeof(*files->files)));
    files->count = paths->count;
    for (size_t i = 0; i < files->count; i++)
        TRY(data_file_open(&files->files[i], paths->items[i],
                           files->count > 1 ? READ_AGAIN : request->passes));
    return NULL;
}

struct error *trace_files_set_dumps_aside(struct trace_files *files)
{
    size_t traces = 0;

    assert(!files->surveys && !files->dumps);
    TRY_ALLOC(files->dumps = calloc(files->count, sizeof(*files->dumps)));
    for (size_t i = 0; i < files->count; i++) {
        if (data_file_has_events(&files->files[i]))
            files->files[traces++] = files->files[i];
        else
            files->dumps[files->dump_count++] = files->files[i];
    }
    files->count = traces;
    return NULL;
}

struct error *check_output_apart(const struct outfile *output, const struct words *paths,
                                 const struct file_settings *settings)
{
    TRY(outfile_check_apart(output, paths));
    return outfile_check_apart(output, &settings->manifests);
}

struct error *trace_files_events(struct trace_files *files, const struct source_options *options,
                                 struct source **source)
{
    CLEANUP(source_cleanup) struct source *merger = NULL;
    struct source_options each = *options;

    if (!files->surveys)
        TRY(prepare(files));
    if (files->count == 1)
        return data_file_events(files->files, options, source);
    files->timeline.observer = options->observer;
    TRY(merger_create(&files->timeline, &merger));
    each.ignored =
        NULL; /* every event has a say in the order of ties, and in the count of duplicates */
    each.any_order &= !files->timeline.drops_duplicates;
    for (size_t i = 0; i < files->count; i++) {
        const struct survey *survey = &files->surveys[i];
        struct source *part;
        each.machine = survey->machine;
        TRY(data_file_events(&files->files[i], &each, &part));
        TRY(merger_add(merger, part, survey->name, survey->start));
    }
    *source = TAKE(merger);
    return NULL;
}

struct error *trace_files_blame(const struct trace_files *files, struct error *error)
{
    return files->count == 1 ? error_context(error, "%s", files->files->name) : error;
}

void trace_files_warn(const struct trace_files *files, const struct source *source,
                      struct observer *observer)
{
    for (size_t i = 0; i < files->count; i++)
        warn_if_incomplete(observer, files->files[i].name,
                           files->count == 1 ? &source->info : &files->surveys[i].info);
}
