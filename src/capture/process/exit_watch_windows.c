#include "capture/process/exit_watch.h"

#include "base/windows/win32.h"

#define MANAGED_EXCEPTION 0xe0434352

void exit_watch_init(struct exit_watch *watch, const struct process *process)
{
    DWORD rights = PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE;

    *watch =
        (struct exit_watch){*process, descriptor_of(OpenProcess(rights, FALSE, (DWORD)process->pid),
                                                    DESCRIPTOR_WAITABLE)};
}

void exit_watch_deinit(struct exit_watch *watch)
{
    if (watch->process.pid)
        close_fd(&watch->pidfd);
    *watch = (struct exit_watch){0};
}

static const char *crash_name(DWORD code)
{
    return code == MANAGED_EXCEPTION         ? "an unhandled exception"
           : code == STATUS_ACCESS_VIOLATION ? "an access violation"
           : code == STATUS_STACK_OVERFLOW   ? "a stack overflow"
           : code == STATUS_CONTROL_C_EXIT   ? "an interrupt"
                                             : NULL;
}

/* These have the highest bit set, but so has the -1 that a program may well return. */
static bool is_exception(DWORD code)
{
    return (LONG)code < INT16_MIN && code != STATUS_CONTROL_C_EXIT;
}

bool exit_watch_check(const struct exit_watch *watch, struct process_end *end)
{
    DWORD code = 0;

    if (!watch->process.pid || WaitForSingleObject(handle_of(watch->pidfd), 0) != WAIT_OBJECT_0)
        return false;
    *end = (struct process_end){GetExitCodeProcess(handle_of(watch->pidfd), &code)};
    end->is_failure = code != 0;
    end->is_crash = is_exception(code);
    if (!end->is_known)
        snprintf(end->how, sizeof(end->how), "has ended");
    else if (crash_name(code))
        snprintf(end->how, sizeof(end->how), "was ended by %s", crash_name(code));
    else if (code > UINT16_MAX)
        snprintf(end->how, sizeof(end->how), "exited with code 0x%lx", code);
    else
        snprintf(end->how, sizeof(end->how), "exited with code %lu", code);
    return true;
}
