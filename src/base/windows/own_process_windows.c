#include "base/windows/own_process.h"

#include "base/windows/command_line.h"

void enable_privilege(const wchar_t *name)
{
    TOKEN_PRIVILEGES wanted = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    CLEANUP(close_handle) HANDLE token = NULL;

    if (OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token) &&
        LookupPrivilegeValueW(NULL, name, &wanted.Privileges[0].Luid))
        AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
}

struct error *start_detached_self(const char *const *words, HANDLE *process)
{
    CLEANUP(free_pointer) wchar_t *line = command_line_join(words);
    wchar_t program[PATH_MAX], folder[MAX_PATH];
    STARTUPINFOW startup = {sizeof(startup), .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION child;

    TRY_ALLOC(line);
    if (!GetModuleFileNameW(NULL, program, ARRAY_SIZE(program)) ||
        !GetSystemDirectoryW(folder, ARRAY_SIZE(folder)) ||
        !CreateProcessW(program, line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, folder, &startup,
                        &child))
        return error_windows(GetLastError(), "cannot start a process");
    CloseHandle(child.hThread);
    *process = child.hProcess;
    return NULL;
}
