#include "jobs/diagnose/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_name.h"
#include "base/json_tree.h"
#include "base/match.h"
#include "base/wording.h"
#include "output/render.h"

#define MAX_FINDINGS_SIZE (4 * MB)

enum {
    MAX_CHECKS = 1000
};

void saved_folder_deinit(struct saved_folder *folder)
{
    arena_deinit(&folder->texts);
}

static struct error *set_path(struct saved_folder *folder, const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    TRY_ALLOC(folder->path = arena_copy(&folder->texts, path, length));
    return NULL;
}

/* NULL for anything else, which is not even opened, since it may be a pipe. */
static DIR *open_directory(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return NULL;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        close_fd(&fd);
    return directory;
}

static bool is_empty_directory(const char *path)
{
    CLEANUP(close_directory) DIR *directory = open_directory(path);

    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return false;
    }
    return directory;
}

struct error *saved_folder_create(struct saved_folder *folder, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    if (!path) {
        /* A container's working directory is seldom writable. */
        if (access(".", W_OK) < 0)
            buffer_printf(&name, "%s/", temporary_directory());
        buffer_puts(&name, "diagnosis_");
        append_time_stamp(&name);
        append_free_extension(&name, "");
        TRY(buffer_check(&name));
        path = buffer_string(&name);
    }
    int errnum = mkdir(path, S_IRWXU) < 0 ? errno : 0;
    if (errnum && (errnum != EEXIST || name.size > 0 || !is_empty_directory(path)))
        return error_hint(error_os(errnum, "cannot make the folder %s", path),
                          "A diagnosis takes a new or empty folder, and overwrites nothing.");
    return set_path(folder, path, strlen(path));
}

bool saved_folder_has(const struct saved_folder *folder, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    struct stat status;

    buffer_printf(&path, "%s/%s", folder->path, name);
    return stat(buffer_string(&path), &status) == 0 && S_ISREG(status.st_mode);
}

const char *saved_folder_file(struct saved_folder *folder, const char *name)
{
    return arena_printf(&folder->texts, "%s/%s", folder->path, name);
}

/* The names that clrlens gives hold the time, but for that of the earlier heap. */
static int oldest_first(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;

    return COMPARE(ends_with(b, EARLIER_HEAP_FILE), ends_with(a, EARLIER_HEAP_FILE))
               ?: strcmp(a, b);
}

static struct error *list_captures(struct saved_folder *folder, DIR *directory)
{
    static const char *const patterns[] = {"*.nettrace", "*.gcdump", "*.core", "*.etl", NULL};
    struct words *captures = &folder->captures;

    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!glob_match_any(patterns, entry->d_name) || !saved_folder_has(folder, entry->d_name))
            continue;
        if (captures->count == MAX_WORDS)
            return error_new("%s has more than %d captures", folder->path, MAX_WORDS);
        TRY_ALLOC(captures->items[captures->count++] = saved_folder_file(folder, entry->d_name));
    }
    qsort(captures->items, captures->count, sizeof(*captures->items), oldest_first);
    return NULL;
}

static bool are_all_in(const struct words *paths, const char *prefix, size_t length)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (path_base_name(path) != path + length || strncmp(path, prefix, length) != 0)
            return false;
    }
    return true;
}

struct error *saved_folder_find(struct saved_folder *folder, const struct words *paths)
{
    if (paths->count == 1)
        TRY(set_path(folder, paths->items[0], strlen(paths->items[0])));
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i], *name = path_base_name(path);
        size_t length = (size_t)(name - path);
        if (strcmp(name, FINDINGS_FILE) == 0 && are_all_in(paths, path, length))
            TRY(length > 0 ? set_path(folder, path, length) : set_path(folder, ".", 1));
    }
    CLEANUP(close_directory) DIR *directory = folder->path ? open_directory(folder->path) : NULL;
    TRY(directory ? list_captures(folder, directory) : NULL);
    /* Any other directory may be a trace of LTTng's. */
    if (!directory || (folder->captures.count == 0 && !saved_folder_has(folder, FINDINGS_FILE)))
        folder->path = NULL;
    return NULL;
}

static const char *without_folder(const struct saved_folder *folder, const char *text)
{
    size_t length = strlen(folder->path);

    return text && starts_with(text, folder->path) && text[length] == '/' ? text + length + 1
                                                                          : text;
}

static struct error *write_findings(struct saved_folder *folder, const struct diagnosis *diagnosis,
                                    struct table *table)
{
    CLEANUP(findings_deinit) struct findings portable = {0};

    vec_for_each (finding, &diagnosis->findings.all) {
        struct finding copy = *finding;
        copy.next.input = without_folder(folder, copy.next.input);
        copy.next.options = without_folder(folder, copy.next.options);
        TRY(findings_append(&portable, &copy));
    }
    return findings_write(&portable, reword("on the process"), table);
}

static struct error *write_file(struct saved_folder *folder, const char *name,
                                const struct diagnosis *diagnosis)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(table_cleanup) struct table *table = NULL;
    const char *path;

    TRY_ALLOC(path = saved_folder_file(folder, name));
    TRY(outfile_init_own(&file, path));
    TRY(jsonl_table_create(&file, &table));
    TRY(strcmp(name, CHECKS_FILE) == 0
            ? checks_write(&diagnosis->checks, &diagnosis->findings, table)
            : write_findings(folder, diagnosis, table));
    return outfile_publish(&file);
}

struct error *saved_folder_write(struct saved_folder *folder, const struct diagnosis *diagnosis)
{
    return write_file(folder, CHECKS_FILE, diagnosis)
               ?: write_file(folder, FINDINGS_FILE, diagnosis);
}

/* One line of a file of JSON Lines. */
struct row {
    const struct saved_folder *folder;
    const struct json_node *cells;
    struct arena texts;
};

static void row_deinit(struct row *row)
{
    arena_deinit(&row->texts);
}

static struct error *read_rows(const struct saved_folder *folder, const char *name,
                               struct error *(*take)(struct row *row, void *context), void *context)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    size_t number = 0;

    buffer_printf(&path, "%s/%s", folder->path, name);
    TRY(buffer_check(&path) ?: read_file(buffer_string(&path), MAX_FINDINGS_SIZE, &contents));
    for (const char *line = buffer_string(&contents), *end = line + contents.size; line < end;) {
        CLEANUP(row_deinit) struct row row = {folder};
        const char *line_end = (const char *)memchr(line, '\n', (size_t)(end - line)) ?: end;
        number++;
        if (line + strspn(line, " \t\r") < line_end)
            TRY(error_context(
                json_tree_parse(&row.texts, line, (size_t)(line_end - line), &row.cells)
                    ?: take(&row, context),
                "%s, line %zu", buffer_string(&path), number));
        line = line_end + (line_end < end);
    }
    return NULL;
}

static bool is_plain_command(const char *text)
{
    return !text[strspn(text,
                        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ._+-")];
}

/* People paste it, so one that a shell might take for more than words is cut there. */
static struct error *read_next_step(struct row *row, struct next_step *next)
{
    const char *text = json_member_text(row->cells, "next");
    CLEANUP(buffer_deinit) struct buffer part = {0};

    if (!starts_with(text, "clrlens "))
        return NULL;
    for (text += strlen("clrlens "); *text; text += strspn(text, " ")) {
        const char *word;
        TRY_ALLOC(word = arena_copy(&row->texts, text, strcspn(text, " ")));
        text += strlen(word);
        if (!is_plain_command(word))
            break;
        bool is_file = strchr(word, '.') && saved_folder_has(row->folder, word);
        if (!next->command && part.size > 0 && (is_file || *word < 'a'))
            TRY(arena_take_text(&row->texts, &part, &next->command));
        buffer_printf(&part, "%s%s%s%s", part.size > 0 ? " " : "", is_file ? row->folder->path : "",
                      is_file ? "/" : "", word);
    }
    return next->command ? arena_take_text(&row->texts, &part, &next->input) : NULL;
}

static struct error *take_finding(struct row *row, void *findings)
{
    CLEANUP(vec_deinit) VEC(struct value) evidence = {0};
    const char *kind = json_member_text(row->cells, "kind");
    const char *severity = json_member_text(row->cells, "severity");
    const char *culprit = json_member_text(row->cells, "culprit");
    struct finding finding = {.culprit = *culprit ? culprit : NULL,
                              .summary = json_member_text(row->cells, "summary")};

    while (finding.kind < FINDING_KIND_COUNT && strcmp(finding_kind_name(finding.kind), kind) != 0)
        finding.kind++;
    while (finding.severity < SEVERITY_CRITICAL &&
           strcmp(severity_name(finding.severity), severity) != 0)
        finding.severity++;
    if (finding.kind == FINDING_KIND_COUNT ||
        strcmp(severity_name(finding.severity), severity) != 0)
        return error_new("it has no kind and severity that this version of clrlens knows");
    json_for_each (line, json_member(row->cells, "evidence"))
        TRY(line->string ? vec_push(&evidence, value_text(line->string)) : NULL);
    finding.evidence = value_list(evidence.items, evidence.count);
    TRY(read_next_step(row, &finding.next));
    return findings_append(findings, &finding);
}

struct error *saved_folder_read_findings(const struct saved_folder *folder,
                                         struct findings *findings)
{
    return read_rows(folder, FINDINGS_FILE, take_finding, findings);
}

static struct error *take_check(struct row *row, void *context)
{
    struct checks *checks = context;
    const char *detail = json_member_text(row->cells, "detail");
    bool is_gap = strcmp(json_member_text(row->cells, "result"), "unchecked") == 0;

    if (checks->all.count >= MAX_CHECKS)
        return error_of_kind(ERROR_LIMIT, "there are more than %d checks", MAX_CHECKS);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (strcmp(topic_name(topic), json_member_text(row->cells, "topic")) == 0)
            return is_gap ? checks_add_gap(checks, topic, "%s", detail)
                          : checks_add_done(checks, topic, "%s", detail);
    }
    return error_new("it has no topic that this version of clrlens knows");
}

struct error *saved_folder_read_checks(const struct saved_folder *folder, struct checks *checks)
{
    return read_rows(folder, CHECKS_FILE, take_check, checks);
}
