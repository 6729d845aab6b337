#include "capture/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "capture/process/lines.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_STATE = 0,
    STAT_FLAGS = 6,
    STAT_MINOR_FAULTS = 7,
    STAT_USER_TIME = 11,
    STAT_SYSTEM_TIME = 12,
    STAT_START_TIME = 19,
    STAT_EXIT_STATUS = 49,
    FLAG_EXITING = 0x4,
};

struct proc_path proc_path(pid_t pid, const char *name)
{
    struct proc_path path;

    snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
    return path;
}

void process_find_executable(pid_t pid, char *path)
{
    ssize_t length = readlink(proc_path(pid, "exe").text, path, PATH_MAX - 1);

    path[MAX(length, 0)] = '\0';
}

int process_open_root(pid_t pid)
{
    return open(proc_path(pid, "root").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int process_open_memory(pid_t pid)
{
    return open(proc_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);
}

struct error *process_read_file(pid_t pid, const char *name, struct buffer *contents)
{
    return read_file(proc_path(pid, name).text, MAX_PROC_FILE, contents);
}

static uint64_t nth_number(const char *line, unsigned index)
{
    return strtoull(skip_words(line, index), NULL, 10);
}

struct error *process_read_any(pid_t pid, struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    CLEANUP(buffer_deinit) struct buffer stat = {0};

    TRY(process_read_file(pid, "status", &status));
    pid = (pid_t)lines_number(&status, "Tgid:");
    TRY(process_read_file(pid, "stat", &stat));

    /* The name before the fields may hold anything, parentheses included. */
    const char *fields = skip_words(strrchr(buffer_string(&stat), ')') ?: "", 1);
    *process = (struct process){
        .pid = pid,
        .inner_pid = innermost_pid(lines_find(&status, "NStgid:"), pid),
        .parent = (pid_t)lines_number(&status, "PPid:"),
        .uid = (uid_t)nth_number(lines_find(&status, "Uid:") ?: "", 3),
        .state = *skip_words(fields, STAT_STATE),
        .start_ticks = nth_number(fields, STAT_START_TIME),
        .cpu_ticks = nth_number(fields, STAT_USER_TIME) + nth_number(fields, STAT_SYSTEM_TIME),
        .minor_faults = nth_number(fields, STAT_MINOR_FAULTS),
        .resident_bytes = lines_number(&status, "VmRSS:") * KB,
        .is_swapped = lines_number(&status, "VmSwap:") > 0,
        .is_exiting = nth_number(fields, STAT_FLAGS) & FLAG_EXITING,
        .exit_status = (int)nth_number(fields, STAT_EXIT_STATUS),
    };
    const char *anonymous = lines_find(&status, "RssAnon:") ? "RssAnon:" : "VmRSS:";
    process->private_bytes = (lines_number(&status, anonymous) + lines_number(&status, "VmSwap:") +
                              lines_number(&status, "HugetlbPages:")) *
                             KB;
    return NULL;
}

struct error *process_read(pid_t pid, struct process *process)
{
    struct error *error = process_read_any(pid, process);

    if (error && error->errnum != ENOENT && error->errnum != ESRCH)
        return error;
    if (!error && process->state != 'Z' && process->state != 'X')
        return NULL;
    error_destroy(error);
    TRY(check_proc());
    error = error_hint(error_new("no such process: %d", pid),
                       "'clrlens ps' lists the .NET processes. For one in a container, give the "
                       "pid that it has where clrlens runs.");
    if (error->kind == ERROR_FAILED)
        error->errnum = ESRCH;
    return error;
}

unsigned process_count_threads(pid_t pid, const char *name, pid_t *first)
{
    CLEANUP(close_directory) DIR *threads = opendir(proc_path(pid, "task").text);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    unsigned count = 0;

    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        buffer_clear(&text);
        error_destroy(process_read_file(thread, "comm", &text));
        if (text.size == strlen(name) + 1 && starts_with(buffer_string(&text), name) &&
            count++ == 0)
            *first = thread;
    }
    return count;
}

pid_t process_find_thread(pid_t pid, const char *name)
{
    pid_t thread = 0;

    process_count_threads(pid, name, &thread);
    return thread;
}

int64_t process_clock_offset(pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer offsets = {0};

    error_destroy(process_read_file(pid, "timens_offsets", &offsets));
    const char *line = lines_find(&offsets, "monotonic") ?: "";
    return strtoll(line, NULL, 10) * SECOND + (int64_t)nth_number(line, 1);
}

const char *environment_find(const struct buffer *environment, const char *name)
{
    const char *entry = buffer_string(environment);

    for (const char *end = entry + environment->size; entry < end; entry += strlen(entry) + 1) {
        if (starts_with(entry, name) && entry[strlen(name)] == '=')
            return entry + strlen(name) + 1;
    }
    return NULL;
}
