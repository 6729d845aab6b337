#include "capture/process/socket.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/match.h"
#include "capture/process/lines.h"
#include "capture/process/mounts.h"
#include "capture/process/native_aot.h"
#include "capture/process/settings.h"

/* Of /proc/net/unix. */
enum {
    FLAGS_FIELD = 3,
    INODE_FIELD = 6,
    PATH_FIELD = 7,
    FLAG_LISTENING = 0x10000,
};

/* The runtime cuts a longer path to this size, as we do. */
struct socket_path {
    char text[sizeof(((struct sockaddr_un *)NULL)->sun_path)];
};

/* What cannot be read counts as empty: these files are clues, and there are others. */
static void read_clue(const struct process *process, const char *name, struct buffer *contents)
{
    error_destroy(process_read_file(process->pid, name, contents));
}

static struct socket_path usual_path(const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer environment = {0};
    struct socket_path path;

    read_clue(process, "environ", &environment);
    const char *directory = environment_find(&environment, "TMPDIR");
    if (!directory || !*directory)
        directory = "/tmp";
    if (snprintf(path.text, sizeof(path.text), "%s%sdotnet-diagnostic-%d-%" PRIu64 "-socket",
                 directory, ends_with(directory, "/") ? "" : "/", process->inner_pid,
                 process->start_ticks) < 0)
        path.text[0] = '\0';
    return path;
}

/* Also true if we may not look: the peer is checked on connecting in any case. */
static bool may_hold_socket(const struct process *process, uint64_t inode)
{
    char wanted[64];

    snprintf(wanted, sizeof(wanted), "socket:[%" PRIu64 "]", inode);
    CLEANUP(close_directory) DIR *descriptors = opendir(proc_path(process->pid, "fd").text);
    if (!descriptors)
        return true;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char target[64] = "";
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof(target) - 1) < 0 &&
            is_denied(errno))
            return true;
        if (strcmp(target, wanted) == 0)
            return true;
    }
    return false;
}

static bool is_socket_name(const struct process *process, const char *path)
{
    char pattern[64];

    snprintf(pattern, sizeof(pattern), "dotnet-diagnostic-%d-*", process->inner_pid);
    return glob_match(pattern, path_base_name(path));
}

/* Whether a line of net/unix is that of the process's socket, or of a connection to it. */
static bool is_diagnostics_line(const struct process *process, const struct socket_path *usual,
                                const char *line)
{
    const char *bound = skip_words(line, PATH_FIELD);

    return is_socket_name(process, bound) || strcmp(bound, usual->text) == 0;
}

static bool is_listening_line(const char *line)
{
    return strtoul(skip_words(line, FLAGS_FIELD), NULL, 16) & FLAG_LISTENING;
}

/*
 * Replaces the usual path with the one that the process has bound, if any. The kernel remembers it
 * even when the file is gone, and knows nothing of the files that dead processes left.
 */
static bool find_bound_path(const struct process *process, struct socket_path *path)
{
    CLEANUP(buffer_deinit) struct buffer table = {0};

    read_clue(process, "net/unix", &table);
    for_each_line (line, &table) {
        if (is_listening_line(line) && is_diagnostics_line(process, path, line) &&
            may_hold_socket(process, strtoull(skip_words(line, INODE_FIELD), NULL, 10))) {
            snprintf(path->text, sizeof(path->text), "%s", skip_words(line, PATH_FIELD));
            return true;
        }
    }
    return false;
}

bool process_socket_is_idle(const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer table = {0};
    struct socket_path path = usual_path(process);
    bool listens = false;

    read_clue(process, "net/unix", &table);
    for_each_line (line, &table) {
        if (!is_diagnostics_line(process, &path, line))
            continue;
        if (!is_listening_line(line))
            return false;
        listens = true;
    }
    return listens;
}

/*
 * Without the right to enter its root, we may still share that, or as a sidecar its temporary
 * directory. A container chooses no more of the path than the key in the name.
 */
static int open_shared_socket(const struct process *process, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer ours = {0};

    if (process_has_our_root(process->pid))
        return open(path, O_PATH | O_CLOEXEC);
    if (!is_socket_name(process, path))
        return -1;
    buffer_printf(&ours, "%s/%s", temporary_directory(), path_base_name(path));
    return open(buffer_string(&ours), O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static struct error *open_socket(const struct process *process, const char *path, int *socket_fd)
{
    CLEANUP(close_fd) int fd = -1;
    struct error *error = process_open_path(process, path, &fd);
    struct stat status;

    if (error && is_denied(error->errnum) && (fd = open_shared_socket(process, path)) >= 0)
        error_destroy(TAKE(error));
    TRY(error);
    if (fstat(fd, &status) < 0 || !S_ISSOCK(status.st_mode))
        return error_os(ENOTSOCK, "cannot use %s", path);
    *socket_fd = TAKE_FD(fd);
    return NULL;
}

bool process_has_usual_socket(const struct process *process)
{
    struct socket_path path = usual_path(process);
    CLEANUP(close_fd) int fd = -1;
    CLEANUP(error_cleanup) struct error *error = open_socket(process, path.text, &fd);

    return !error && ends_with(path.text, "-socket");
}

static bool is_claimed(const struct programs *programs, const char *name)
{
    vec_for_each (program, &programs->found) {
        struct process process;
        CLEANUP(error_cleanup) struct error *gone = process_read(program->pid, &process);
        if (!gone && strcmp(path_base_name(usual_path(&process).text), name) == 0)
            return true;
    }
    return false;
}

static bool is_listening(const char *name)
{
    CLEANUP(buffer_deinit) struct buffer table = {0};

    error_destroy(process_read_file(getpid(), "net/unix", &table));
    for_each_line (line, &table) {
        if (is_listening_line(line) && strcmp(path_base_name(line), name) == 0)
            return true;
    }
    return false;
}

void find_unclaimed_sockets(const struct programs *programs, struct buffer *paths)
{
    CLEANUP(close_directory) DIR *directory = opendir(temporary_directory());

    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (glob_match("dotnet-diagnostic-*-socket", entry->d_name) &&
            (programs->found.count == 0 || is_listening(entry->d_name)) &&
            !is_claimed(programs, entry->d_name))
            buffer_printf(paths, "%s/%s%c", temporary_directory(), entry->d_name, '\0');
    }
}

struct error *process_denied(const struct process *process)
{
    if (process->uid == geteuid() || geteuid() == 0)
        return error_hint(error_new("no permission to examine process %d", process->pid),
                          "Run clrlens as the process's user (uid %u) and in its container, or as "
                          "root with the capabilities SYS_PTRACE and DAC_OVERRIDE.",
                          process->uid);
    return error_hint(
        error_new("process %d belongs to another user (uid %u)", process->pid, process->uid),
        "Run clrlens as that user, or with sudo.");
}

static struct error *check_switches(const struct process *process)
{
    static const char *const switches[] = {"EnableDiagnostics", "EnableDiagnostics_IPC"};
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    read_clue(process, "environ", &environment);
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
        struct runtime_setting setting = runtime_setting_find(&environment, switches[i]);
        if (!runtime_setting_is_on(&setting, true))
            return error_hint(error_new("process %d has diagnostics switched off by %s=%s",
                                        process->pid, setting.variable, setting.value),
                              "Restart it without that variable.");
    }
    return NULL;
}

static struct error *explain_no_socket(const struct process *process, const char *path)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct program program;

    TRY(program_describe(process, &arena, &program));
    bool is_native_aot = process_is_native_aot(process);
    if (!program.is_dotnet && !is_native_aot)
        return error_hint(
            error_new("process %d (%s) is not a .NET process", process->pid, program.name),
            "'clrlens ps' lists those that are. If this one starts the program, as a shell or a "
            "container's init does, give the pid of its child.");
    TRY(check_switches(process));
    if (is_native_aot)
        return error_hint(
            error_new("process %d (%s) is a Native AOT program without a diagnostics socket",
                      process->pid, program.name),
            "Publish it with <EventSourceSupport>true</EventSourceSupport>, and give it a short "
            "TMPDIR in which it can write.");
    return error_hint(
        error_new("process %d has not opened a diagnostics socket at %s", process->pid, path),
        "If it has only just started, try again. Otherwise restart it with a short TMPDIR in which "
        "it can write, and with no EnableDiagnostics switch in its runtimeconfig.json.");
}

struct error *process_find_socket(const struct process *process, int *fd)
{
    struct socket_path path = usual_path(process);
    bool is_bound = find_bound_path(process, &path);
    CLEANUP(error_cleanup) struct error *error = open_socket(process, path.text, fd);

    if (!error)
        return NULL;
    if (is_denied(error->errnum))
        return process_denied(process);
    if (!is_bound)
        return explain_no_socket(process, path.text);
    if (error->errnum != ENOENT && error->errnum != ENOTSOCK)
        return TAKE(error);
    return error_hint(
        error_new("the diagnostics socket of process %d has been deleted: %s", process->pid,
                  path.text),
        "Only a restart makes a new one. Give the process a TMPDIR that nothing cleans, or exclude "
        "dotnet-diagnostic-* from the cleaning (systemd-tmpfiles, tmpwatch).");
}
