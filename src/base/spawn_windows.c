#include "base/spawn.h"

#include "base/windows/command_line.h"
#include "base/windows/win32.h"

/* A search would begin in the current folder, which may hold anything that came with a trace. */
static wchar_t *system_program(const char *name)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    buffer_printf(&path, "%s\\System32\\%s.exe", getenv("SystemRoot") ?: "C:\\Windows", name);
    return path.failed ? NULL : wide_from_utf8(buffer_string(&path));
}

struct error *spawn_and_wait(const char *const *words, int output, int complaints, int *exit_code)
{
    CLEANUP(free_pointer) wchar_t *program = system_program(words[0]);
    CLEANUP(free_pointer) wchar_t *line = command_line_join(words);
    STARTUPINFOW startup = {sizeof(startup), .dwFlags = STARTF_USESTDHANDLES,
                            .hStdOutput = handle_of(output), .hStdError = handle_of(complaints)};
    PROCESS_INFORMATION child;
    DWORD code = (DWORD)-1;

    TRY_ALLOC(program && line);
    SetHandleInformation(startup.hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SetHandleInformation(startup.hStdError, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    if (!CreateProcessW(program, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child))
        return error_windows(GetLastError(), "cannot run %s", words[0]);
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    *exit_code = (int)code;
    return NULL;
}
