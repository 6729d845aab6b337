#include "capture/process/program.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/match.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/wording.h"
#include "capture/process/lines.h"
#include "capture/process/native_aot.h"
#include "capture/process/socket.h"

enum {
    MAPS_PATH_FIELD = 5,
    EXTENSION_LENGTH = 4,
};

static bool is_assembly(const char *path)
{
    return glob_match("*.dll", path) || glob_match("*.exe", path);
}

const char *program_name(const struct buffer *words, struct arena *arena)
{
    const char *word = buffer_string(words);
    const char *end = word + words->size;
    const char *name = path_base_name(word);

    if (strcmp(name, "dotnet") == 0) {
        while (word < end && !is_assembly(word))
            word += strlen(word) + 1;
        name = word < end ? path_base_name(word) : name;
    }
    return arena_copy(arena, name, strlen(name) - (is_assembly(name) ? EXTENSION_LENGTH : 0));
}

/* The version that an application which carries its own runtime has in its runtimeconfig.json. */
static const char *bundled_version(const struct process *process, const char *folder,
                                   const char *name, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(close_fd) int fd = -1;
    const char *path = arena_printf(arena, "%s/%s.runtimeconfig.json", folder, name);
    CLEANUP(error_cleanup) struct error *error = process_open_path(process, path ?: "", &fd);
    struct stat status;

    if (error || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    error_destroy(read_file(descriptor_path(fd).text, MB, &text));
    json_auto_t *config = json_loads(buffer_string(&text), 0, NULL);
    json_t *frameworks =
        json_object_get(json_object_get(config, "runtimeOptions"), "includedFrameworks");
    for (size_t i = 0; i < json_array_size(frameworks); i++) {
        const char *framework, *version;
        if (json_unpack(json_array_get(frameworks, i), "{s:s, s:s}", "name", &framework, "version",
                        &version) == 0 &&
            strcmp(framework, "Microsoft.NETCore.App") == 0)
            return arena_printf(arena, "%.63s", version);
    }
    return NULL;
}

static struct error *find_runtime(const struct process *process, struct arena *arena,
                                  struct program *program)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};

    TRY(process_read_file(process->pid, "maps", &maps));
    /* A single-file program has the runtime linked in, and only this shows of it. */
    program->is_dotnet = strstr(buffer_string(&maps), "/memfd:doublemapper");
    for_each_line (line, &maps) {
        char *library = strstr(line, "/libcoreclr.so");
        if (!library)
            continue;
        *library = '\0';
        const char *folder = skip_words(line, MAPS_PATH_FIELD);
        program->is_dotnet = true;
        program->runtime = glob_match("*/Microsoft.NETCore.App/*", folder)
                               ? arena_string(arena, path_base_name(folder))
                               : bundled_version(process, folder, program->name, arena);
        break;
    }
    return NULL;
}

static struct error *read_command(pid_t pid, struct arena *arena, struct program *program)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};

    TRY(process_read_file(pid, "cmdline", &words));
    TRY_ALLOC(program->name = program_name(&words, arena));
    TRY_ALLOC(program->executable = arena_string(arena, path_base_name(buffer_string(&words))));
    for (size_t i = 0; i + 1 < words.size; i++) {
        if (!words.data[i])
            words.data[i] = ' ';
    }
    TRY_ALLOC(program->command = arena_string(arena, buffer_string(&words)));
    return NULL;
}

struct error *program_describe(const struct process *process, struct arena *arena,
                               struct program *program)
{
    *program = (struct program){.pid = process->pid};
    TRY(read_command(process->pid, arena, program));
    TRY(find_runtime(process, arena, program));
    if (program->is_dotnet || !process_has_usual_socket(process))
        return NULL;
    program->is_dotnet = true;
    program->runtime = process_is_native_aot(process) ? "Native AOT" : NULL;
    return NULL;
}

/* The agent's fork of a process has the name of an agent's thread from its first moment. */
static bool is_snapshot(pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    error_destroy(process_read_file(pid, "comm", &name));
    return starts_with(buffer_string(&name), "clrlens-");
}

static struct error *add_program(struct programs *programs, pid_t pid)
{
    struct process process;
    struct program program;

    TRY(process_read(pid, &process));
    if (process.resident_bytes == 0)
        return NULL; /* a thread of the kernel */
    TRY(program_describe(&process, &programs->arena, &program));
    return program.is_dotnet && !is_snapshot(pid) ? vec_push(&programs->found, program) : NULL;
}

struct error *programs_list(struct programs *programs)
{
    CLEANUP(close_directory) DIR *proc = opendir("/proc");

    if (!proc)
        return errno == ENOENT ? check_proc() : error_os(errno, "cannot read /proc");
    for (const struct dirent *entry; (entry = readdir(proc));) {
        if (!isdigit((unsigned char)entry->d_name[0]))
            continue;
        struct error *error = add_program(programs, (pid_t)strtol(entry->d_name, NULL, 10));
        if (error && error->kind == ERROR_NO_MEMORY)
            return error;
        programs->unreadable += error && is_denied(error->errnum);
        error_destroy(error);
    }
    return programs->found.count > 0 ? NULL : check_proc();
}

void programs_deinit(struct programs *programs)
{
    vec_deinit(&programs->found);
    arena_deinit(&programs->arena);
}

enum likeness {
    UNLIKE,
    LIKE_EXECUTABLE,
    LIKE_BUT_FOR_CASE,
    LIKE_EXACTLY
};

static enum likeness likeness(const struct program *program, const char *typed)
{
    size_t length = strlen(program->name);
    bool is_whole = strlen(typed) == length ||
                    (strlen(typed) == length + EXTENSION_LENGTH && is_assembly(typed));

    /* `dotnet build` is named dotnet, but that must not hide the others that dotnet runs. */
    if (strcasecmp(typed, program->executable) == 0 && strcasecmp(typed, "dotnet") == 0)
        return LIKE_EXECUTABLE;
    if (!is_whole || strncasecmp(typed, program->name, length) != 0)
        return UNLIKE;
    return strncmp(typed, program->name, length) == 0 ? LIKE_EXACTLY : LIKE_BUT_FOR_CASE;
}

static struct error *nobody_is_named(const struct programs *programs, const char *name)
{
    struct suggestions near = {.typed = name};

    vec_for_each (program, &programs->found)
        suggestions_offer(&near, program->name);
    struct error *error = error_hint(
        error_new("no .NET process is named '%s'", name), "'clrlens ps' lists them.%s",
        programs->unreadable && geteuid() != 0 ? " Those of other users show only to root." : "");
    return error_suggest(error, &near);
}

struct error *programs_find(const struct programs *programs, const char *name, pid_t *pid)
{
    CLEANUP(buffer_deinit) struct buffer candidates = {0};
    enum likeness best = UNLIKE;
    size_t count = 0;

    vec_for_each (program, &programs->found)
        best = MAX(best, likeness(program, name));
    if (best == UNLIKE)
        return nobody_is_named(programs, name);
    vec_for_each (program, &programs->found) {
        if (likeness(program, name) != best)
            continue;
        buffer_printf(&candidates, "\n  %s %-8d %.200s", reword("pid"), program->pid,
                      program->command);
        *pid = program->pid;
        count++;
    }
    if (count == 1)
        return NULL;
    return error_hint(error_new("%zu .NET processes are named '%s'", count, name), "Choose one:%s",
                      buffer_string(&candidates));
}
