#include "capture/perf/task.h"

#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/process/lines.h"
#include "capture/process/process.h"

#define STACK_COPY (64 * KB)

/* In /proc/PID/syscall, the two registers follow the call's number and its arguments. */
enum {
    WORDS_BEFORE_REGISTERS = 7
};

static bool read_task_file(pid_t pid, pid_t tid, const char *name, struct buffer *contents)
{
    char path[48];

    snprintf(path, sizeof(path), "task/%d/%s", tid, name);
    CLEANUP(error_cleanup) struct error *gone = process_read_file(pid, path, contents);
    return !gone;
}

struct task task_read(pid_t pid, pid_t tid)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    struct task task = {pid, tid};

    if (!read_task_file(pid, tid, "status", &status))
        return task;
    const char *name = lines_find(&status, "Name:") ?: "";
    const char *state = lines_find(&status, "State:") ?: "";
    task.inner_pid = innermost_pid(lines_find(&status, "NStgid:"), pid);
    task.inner_tid = innermost_pid(lines_find(&status, "NSpid:"), tid);
    task.is_asleep = *state == 'S' || *state == 'D';
    snprintf(task.name, sizeof(task.name), "%.*s", (int)strcspn(name, "\n"), name);
    return task;
}

bool task_copy_stack(const struct task *task, struct registers *registers, struct buffer *copy)
{
    CLEANUP(buffer_deinit) struct buffer before = {0};
    CLEANUP(buffer_deinit) struct buffer after = {0};

    if (!read_task_file(task->pid, task->tid, "syscall", &before) ||
        !buffer_reserve(copy, STACK_COPY))
        return false;
    const char *words = skip_words(buffer_string(&before), WORDS_BEFORE_REGISTERS);
    *registers = (struct registers){.stack = strtoull(words, NULL, 16),
                                    .instruction = strtoull(skip_words(words, 1), NULL, 16)};

    CLEANUP(close_fd) int memory = process_open_memory(task->pid);
    ssize_t size = pread(memory, copy->data, STACK_COPY, (off_t)registers->stack);
    copy->size = (size_t)MAX(size, 0);
    return size > 0 && read_task_file(task->pid, task->tid, "syscall", &after) &&
           strcmp(buffer_string(&before), buffer_string(&after)) == 0;
}

static struct error *add_thread(struct family *family, pid_t pid, pid_t tid)
{
    CLEANUP(buffer_deinit) struct buffer children = {0};

    TRY(vec_push(&family->threads, (struct task){pid, tid}));
    read_task_file(pid, tid, "children", &children);
    for (const char *at = buffer_string(&children); *at; at = skip_words(at, 1))
        TRY(vec_push(&family->pids, (pid_t)strtol(at, NULL, 10)));
    return NULL;
}

static struct error *add_process(struct family *family, pid_t pid)
{
    CLEANUP(close_directory) DIR *threads = opendir(proc_path(pid, "task").text);

    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        if (entry->d_name[0] != '.')
            TRY(add_thread(family, pid, (pid_t)strtol(entry->d_name, NULL, 10)));
    }
    return NULL;
}

struct error *family_list(struct family *family, pid_t pid)
{
    family->pids.count = family->threads.count = 0;
    TRY(vec_push(&family->pids, pid));
    for (size_t i = 0; i < family->pids.count; i++) {
        /* The target may have started us. To trace our own work would only make more of it. */
        if (family->pids.items[i] != getpid())
            TRY(add_process(family, family->pids.items[i]));
    }
    return NULL;
}

void family_deinit(struct family *family)
{
    vec_deinit(&family->pids);
    vec_deinit(&family->threads);
}
