/*
 * The command and its descendants are in a job object, which has the name of their port. The
 * supervisor is a second clrlens.exe, which waits for our end and then resumes whoever comes.
 */
#include "capture/launch/launch.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/match.h"
#include "base/windows/command_line.h"
#include "base/windows/own_process.h"

#define PORTS_VARIABLE "DOTNET_DiagnosticPorts"
#define SUPERVISE "--supervise"
#define CHECK_INTERVAL (100 * MILLISECOND)

struct launch_job {
    char name[64];
    HANDLE job;
    HANDLE supervisor;
    int command; /* its process */
};

static bool is_deserted(HANDLE job)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts;

    return !QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &counts,
                                      sizeof(counts), NULL) ||
           counts.ActiveProcesses == 0;
}

/* Where the command's own runtime hung on to the port for a moment, a later try gets it. */
static void resume_descendants(const char *name, HANDLE job)
{
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(ipc_listener_cleanup) struct ipc_listener *listener = NULL;

    while (!is_deserted(job)) {
        if (!listener)
            error_destroy(
                ipc_listener_create(name, &(struct ipc_listener_options){{&loop}}, &listener));
        error_destroy(loop_turn(&loop, NO_DEADLINE));
    }
}

bool launch_supervise_if_asked(char **words)
{
    if (!words[0] || strcmp(words[0], SUPERVISE) != 0 || !words[1] || !words[2])
        return false;
    CLEANUP(free_pointer) wchar_t *name = wide_from_utf8(words[1]);
    CLEANUP(close_handle) HANDLE job = name ? OpenJobObjectW(JOB_OBJECT_QUERY, FALSE, name) : NULL;
    CLEANUP(close_handle)
    HANDLE clrlens = OpenProcess(SYNCHRONIZE, FALSE, strtoul(words[2], NULL, 10));

    WaitForSingleObject(clrlens, INFINITE);
    resume_descendants(words[1], job);
    return true;
}

static struct error *start_supervisor(struct launch_job *job)
{
    char pid[16];

    snprintf(pid, sizeof(pid), "%d", getpid());
    TRY(start_detached_self((const char *[]){"clrlens", SUPERVISE, job->name, pid, NULL},
                            &job->supervisor));
    /* The job keeps its name only while somebody has a handle. */
    DuplicateHandle(GetCurrentProcess(), job->job, job->supervisor, &(HANDLE){0}, JOB_OBJECT_QUERY,
                    FALSE, 0);
    return NULL;
}

static struct error *set_port(const char *name)
{
    const char *others = getenv(PORTS_VARIABLE) ?: "";
    CLEANUP(buffer_deinit) struct buffer ports = {0};

    buffer_printf(&ports, "%s%s%s", others, *others ? ";" : "", name);
    CLEANUP(free_pointer) wchar_t *wide = wide_from_utf8(buffer_string(&ports));
    TRY_ALLOC(wide && !ports.failed && SetEnvironmentVariableW(L"" PORTS_VARIABLE, wide));
    return NULL;
}

static HANDLE inheritable(int fd)
{
    HANDLE self = GetCurrentProcess(), copy = NULL;

    DuplicateHandle(self, handle_of(fd), self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS);
    return copy;
}

/* In a group of its own, it does not get our interrupts, and can be sent one alone. */
static struct error *start_command(struct launch *launch, const struct launch_request *request)
{
    bool is_hidden = request->io == LAUNCH_IO_HIDDEN;
    int output = request->keeps_off_stdout ? STDERR_FILENO : STDOUT_FILENO;
    CLEANUP(free_pointer) wchar_t *line = command_line_join((const char *const *)request->command);
    CLEANUP(close_fd) int null = open("NUL", O_RDWR);
    CLEANUP(close_handle) HANDLE in = inheritable(is_hidden ? null : STDIN_FILENO);
    CLEANUP(close_handle) HANDLE out = inheritable(is_hidden ? null : output);
    CLEANUP(close_handle) HANDLE complaints = inheritable(is_hidden ? null : STDERR_FILENO);
    STARTUPINFOW startup = {sizeof(startup), .dwFlags = STARTF_USESTDHANDLES, .hStdInput = in,
                            .hStdOutput = out, .hStdError = complaints};
    PROCESS_INFORMATION child;

    TRY_ALLOC(line);
    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED,
                        NULL, NULL, &startup, &child)) {
        struct error *error = error_windows(GetLastError(), "cannot run %s", launch->name);
        return ends_with(launch->name, ".dll")
                   ? error_hint(error, "An assembly needs its host: -- dotnet %s", launch->name)
                   : error;
    }
    CLEANUP(close_handle) HANDLE thread = child.hThread;
    launch->job->command = descriptor_of(child.hProcess, DESCRIPTOR_WAITABLE);
    if (!AssignProcessToJobObject(launch->job->job, child.hProcess)) {
        DWORD code = GetLastError();
        TerminateProcess(child.hProcess, EXIT_FAILURE);
        return error_windows(code, "cannot keep track of %s", launch->name);
    }
    ResumeThread(thread);
    return NULL;
}

static void update(struct watcher *watcher)
{
    struct launch *launch = CONTAINER_OF(watcher, struct launch, watcher);
    HANDLE command = handle_of(launch->job->command);
    DWORD code = 0;

    launch->has_exited = WaitForSingleObject(command, 0) == WAIT_OBJECT_0;
    if (!launch->has_exited) {
        watcher_start(watcher, launch->loop, launch->job->command, POLLIN, NO_DEADLINE);
        return;
    }
    GetExitCodeProcess(command, &code);
    launch->exit_code = (int)code;
    launch->is_deserted = is_deserted(launch->job->job);
    if (!launch->is_deserted)
        timer_start(watcher, launch->loop, deadline_after(CHECK_INTERVAL));
}

struct error *launch_init(struct launch *launch, const struct launch_request *request,
                          const struct ipc_listener_options *options)
{
    struct launch_job *job;

    *launch =
        (struct launch){request->command[0], .watcher = {update}, .loop = options->client.loop};
    TRY_ALLOC(launch->job = job = malloc(sizeof(*job)));
    *job = (struct launch_job){.command = -1};
    snprintf(job->name, sizeof(job->name), "clrlens-%d-%" PRIx64, getpid(), (uint64_t)clock_utc());
    CLEANUP(free_pointer) wchar_t *name = wide_from_utf8(job->name);
    TRY_ALLOC(name);
    if (!(job->job = CreateJobObjectW(NULL, name)))
        return error_windows(GetLastError(), "cannot create a job object");
    TRY(ipc_listener_create(job->name, options, &launch->listener));
    TRY(start_supervisor(job) ?: set_port(job->name) ?: start_command(launch, request));
    launch->has_started = true;
    update(&launch->watcher);
    return NULL;
}

void launch_deinit(struct launch *launch)
{
    CLEANUP(free_pointer) struct launch_job *job = TAKE(launch->job);

    watcher_stop(&launch->watcher);
    ipc_listener_cleanup(&launch->listener);
    if (!job)
        return;
    if (job->supervisor && is_deserted(job->job))
        TerminateProcess(job->supervisor, EXIT_SUCCESS);
    close_handle(&job->supervisor);
    close_handle(&job->job);
    close_fd(&job->command);
}

/* Ctrl-Break is the only request to end that Windows can aim, and only within a console. */
void launch_stop(struct launch *launch)
{
    HANDLE command = handle_of(launch->job->command);

    update(&launch->watcher);
    if (launch->has_exited)
        return;
    launch->was_signalled = true;
    if (!GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, GetProcessId(command)))
        TerminateProcess(command, STATUS_CONTROL_C_EXIT);
}
