#include "capture/process/pipe.h"

#include "base/match.h"
#include "base/windows/win32.h"

#define PIPES "\\\\.\\pipe\\"

struct pipe_name pipe_name(const char *typed)
{
    struct pipe_name name;

    snprintf(name.text, sizeof(name.text), "%s%s", glob_match(PIPES "*", typed) ? "" : PIPES,
             typed);
    return name;
}

struct pipe_name runtime_pipe_name(pid_t pid)
{
    struct pipe_name name;

    snprintf(name.text, sizeof(name.text), PIPES "dotnet-diagnostic-%d", pid);
    return name;
}

bool pipe_exists(const char *name)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_from_utf8(name);

    return wide && (WaitNamedPipeW(wide, 1) || GetLastError() == ERROR_SEM_TIMEOUT);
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
