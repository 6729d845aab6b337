/* launcher.exe PROGRAM [ARGUMENT...] runs it with the stand-in, which lies beside the launcher. */
#include "stand_in.h"

#include <shlwapi.h>
#include <stdio.h>

/* It is for the program, which has the same console. */
static BOOL WINAPI ignore_interrupt(DWORD event)
{
    return TRUE;
}

static void end_with_us(HANDLE process)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        {.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK}};
    HANDLE job = CreateJobObjectW(NULL, NULL);

    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof(limits));
    AssignProcessToJobObject(job, process);
}

int main(void)
{
    STARTUPINFOW startup = {sizeof(startup)};
    PROCESS_INFORMATION child;
    DWORD code;

    SetConsoleCtrlHandler(ignore_interrupt, TRUE);
    if (!CreateProcessW(NULL, PathGetArgsW(GetCommandLineW()), NULL, NULL, TRUE, CREATE_SUSPENDED,
                        NULL, NULL, &startup, &child) ||
        !queue_stand_in(&child)) {
        fprintf(stderr, "cannot start the program: error %lu\n", GetLastError());
        return 127;
    }
    end_with_us(child.hProcess);
    ResumeThread(child.hThread);
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    return (int)code;
}
