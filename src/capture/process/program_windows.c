#include "capture/process/program.h"

#include "base/file.h"
#include "base/match.h"
#include "base/windows/command_line.h"
#include "base/windows/win32.h"
#include "capture/process/pipe.h"

#include <tlhelp32.h>
#include <winternl.h>

static bool read_remote(HANDLE process, const void *address, void *into, size_t size)
{
    return ReadProcessMemory(process, address, into, size, NULL);
}

static void append_command(pid_t pid, struct buffer *words)
{
    CLEANUP(close_handle)
    HANDLE process =
        OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ, FALSE, (DWORD)pid);
    wchar_t line[UINT16_MAX / sizeof(wchar_t) + 1] = L"";
    PROCESS_BASIC_INFORMATION basics;
    RTL_USER_PROCESS_PARAMETERS parameters;
    PEB block;

    if (process &&
        !NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof(basics),
                                   NULL) &&
        read_remote(process, basics.PebBaseAddress, &block, sizeof(block)) &&
        read_remote(process, block.ProcessParameters, &parameters, sizeof(parameters)) &&
        read_remote(process, parameters.CommandLine.Buffer, line,
                    parameters.CommandLine.Length & ~1u))
        command_line_split(line, words);
}

static const char *version_beside(const char *library, const char *name, struct arena *arena)
{
    const char *folder =
        arena_printf(arena, "%.*s", (int)(path_base_name(library) - library - 1), library);

    if (!folder || glob_match("*\\Microsoft.NETCore.App\\*", folder))
        return folder ? path_base_name(folder) : NULL;
    CLEANUP(close_fd)
    int fd =
        open_regular_file(arena_printf(arena, "%s\\%s.runtimeconfig.json", folder, name) ?: "");
    return runtime_version_in_config(fd, arena);
}

static void find_runtime(struct program *program, struct arena *arena)
{
    CLEANUP(close_handle)
    HANDLE modules =
        CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, (DWORD)program->pid);
    MODULEENTRY32W module = {sizeof(module)};

    for (bool has_more = Module32FirstW(modules, &module); has_more;
         has_more = Module32NextW(modules, &module)) {
        bool is_core = _wcsicmp(module.szModule, L"coreclr.dll") == 0;
        if (!is_core && _wcsicmp(module.szModule, L"clr.dll") != 0 &&
            _wcsicmp(module.szModule, L"mscorwks.dll") != 0)
            continue;
        CLEANUP(free_pointer) char *path = utf8_from_wide(module.szExePath);
        program->is_dotnet = true;
        program->runtime = !is_core ? ".NET Framework"
                           : path   ? version_beside(path, program->name, arena)
                                    : NULL;
        if (is_core)
            return;
    }
}

struct error *program_describe(const struct process *process, struct arena *arena,
                               struct program *program)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};
    char executable[PATH_MAX];

    *program = (struct program){process->pid, pipe_exists(runtime_pipe_name(process->pid).text)};
    append_command(process->pid, &words);
    if (words.size == 0) {
        process_find_executable(process->pid, executable);
        buffer_append(&words, executable, strlen(executable) + 1);
    }
    TRY(program_set_command(program, &words, arena));
    find_runtime(program, arena);
    return NULL;
}

static struct error *add_program(struct programs *programs, pid_t pid)
{
    struct process process;
    struct program program;

    TRY(process_read(pid, &process));
    TRY(program_describe(&process, &programs->arena, &program));
    return program.is_dotnet ? vec_push(&programs->found, program) : NULL;
}

static int by_pid(const void *left, const void *right)
{
    return COMPARE(((const struct program *)left)->pid, ((const struct program *)right)->pid);
}

struct error *programs_list(struct programs *programs)
{
    CLEANUP(close_handle) HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = {sizeof(entry)};

    if (!Process32FirstW(all, &entry))
        return error_windows(GetLastError(), "cannot list the processes");
    do {
        struct error *error = add_program(programs, (pid_t)entry.th32ProcessID);
        if (error_is(error, ERROR_NO_MEMORY))
            return error;
        if (error && is_denied(error->errnum))
            programs->shown_only_to = "an administrator";
        error_destroy(error);
    } while (Process32NextW(all, &entry));
    vec_sort(&programs->found, by_pid);
    return NULL;
}
