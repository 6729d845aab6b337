#include "capture/process/pipe.h"

#include "base/windows/win32.h"

bool pipe_exists(const char *name)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_from_utf8(name);

    return wide && (WaitNamedPipeW(wide, 1) || GetLastError() == ERROR_SEM_TIMEOUT);
}

bool process_has_pipe(pid_t pid)
{
    char name[64];

    snprintf(name, sizeof(name), RUNTIME_PIPE, pid);
    return pipe_exists(name);
}

/* Anybody may make a pipe of that name, so its server is not allowed to act as us. */
int pipe_connect(const char *name)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_from_utf8(name);
    DWORD flags = FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION;

    if (!wide)
        return -1;
    return descriptor_of(
        CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, flags, NULL),
        DESCRIPTOR_CONNECTION);
}

pid_t pipe_peer(int connection)
{
    ULONG pid;

    return GetNamedPipeServerProcessId(handle_of(connection), &pid) ? (pid_t)pid : 0;
}
