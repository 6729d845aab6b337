#include "capture/process/program.h"

#include <ctype.h>

#include "base/file.h"
#include "base/match.h"
#include "capture/process/lines.h"
#include "capture/process/native_aot.h"
#include "capture/process/socket.h"

enum {
    MAPS_PATH_FIELD = 5
};

static const char *bundled_version(const struct process *process, const char *folder,
                                   const char *name, struct arena *arena)
{
    CLEANUP(close_fd) int located = -1;
    const char *path = arena_printf(arena, "%s/%s.runtimeconfig.json", folder, name);

    error_destroy(process_open_path(process, path ?: "", &located));
    CLEANUP(close_fd) int fd = reopen_regular_file(located);
    return runtime_version_in_config(fd, arena);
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

    return process_read_file(pid, "cmdline", &words) ?: program_set_command(program, &words, arena);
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
        if (error && is_denied(error->errnum) && geteuid() != 0)
            programs->shown_only_to = "root";
        error_destroy(error);
    }
    return programs->found.count > 0 ? NULL : check_proc();
}
