#include "capture/process/process.h"

#include "base/windows/win32.h"
#include "capture/process/memory.h"
#include "capture/process/socket.h"

#include <psapi.h>

static uint64_t ticks_of(FILETIME time)
{
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

static struct error *no_such_process(pid_t pid)
{
    struct error *error =
        error_hint(error_new("no such process: %d", pid), "'clrlens ps' lists the .NET processes.");

    if (error->kind == ERROR_FAILED)
        error->errnum = ESRCH;
    return error;
}

struct error *process_denied(const struct process *process)
{
    return error_hint(error_os(EACCES, "cannot reach process %d", process->pid),
                      "Run clrlens as the same user, or from a prompt opened as administrator.");
}

struct error *process_read(pid_t pid, struct process *process)
{
    CLEANUP(close_handle)
    HANDLE handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, (DWORD)pid);
    PROCESS_MEMORY_COUNTERS memory = {0};
    FILETIME started, ended, kernel, user;

    if (!handle && GetLastError() == ERROR_ACCESS_DENIED)
        return process_denied(&(struct process){pid});
    if (!handle || WaitForSingleObject(handle, 0) == WAIT_OBJECT_0)
        return no_such_process(pid);
    if (!GetProcessTimes(handle, &started, &ended, &kernel, &user))
        return error_windows(GetLastError(), "cannot examine process %d", pid);
    GetProcessMemoryInfo(handle, &memory, sizeof(memory));
    *process = (struct process){
        .pid = pid,
        .inner_pid = pid,
        .state = 'S',
        .start_ticks = ticks_of(started),
        .cpu_ticks = ticks_of(kernel) + ticks_of(user),
        .resident_bytes = memory.WorkingSetSize,
        .private_bytes = memory.PagefileUsage,
    };
    return NULL;
}

void process_find_executable(pid_t pid, char *path)
{
    CLEANUP(close_handle)
    HANDLE handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid);
    wchar_t wide[PATH_MAX];

    if (!handle || !QueryFullProcessImageNameW(handle, 0, wide, &(DWORD){PATH_MAX}) ||
        !WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, PATH_MAX, NULL, NULL))
        *path = '\0';
}

/* The limit is on what the machine can commit. That of a job object is not looked at. */
struct memory_room memory_gauge_read(const struct memory_gauge *gauge)
{
    MEMORYSTATUSEX status = {sizeof(status)};

    (void)gauge;
    return (struct memory_room){GlobalMemoryStatusEx(&status) ? status.ullAvailPageFile
                                                              : UINT64_MAX};
}

struct memory_room process_memory_room(const struct process *process)
{
    (void)process;
    return memory_gauge_read(NULL);
}
