/*
 * clrlens is static, and cannot load a library. So a dynamic loader runs the helper from a file in
 * memory: for a live target its own loader, with its own libraries, which suit its DAC.
 */
#include "snapshot/dac_process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/match.h"
#include "snapshot/rights.h"

/* ccache:disable */
EMBED_FILE(helper_image, HELPER_FILE);

#if defined(__aarch64__)
#define GLIBC_LOADER "/lib/ld-linux-aarch64.so.1"
#define MUSL_LOADER "/lib/ld-musl-aarch64.so.1"
#else
#define GLIBC_LOADER "/lib64/ld-linux-x86-64.so.2"
#define MUSL_LOADER "/lib/ld-musl-x86_64.so.1"
#endif

/* The helper's descriptors. */
enum {
    SOCKET_FD,
    OUTPUT_FD,
    ERROR_FD,
    IMAGE_FD,
    DAC_FD,
    FD_COUNT
};

#define IMAGE_PATH "/proc/self/fd/3"
#define DAC_PATH "/proc/self/fd/4"

enum {
    EXIT_BY_SIGNAL = 128,
    LONGEST_COMPLAINT = 1024
};

/* Paths are relative to the root directory that the helper is started in. */
struct plan {
    struct rights rights;
    int fds[FD_COUNT];
    struct buffer loader;
    struct buffer dac;
    struct buffer library_path;
};

static void plan_deinit(struct plan *plan)
{
    rights_deinit(&plan->rights);
    for (size_t i = 0; i < FD_COUNT; i++)
        close_fd(&plan->fds[i]);
    buffer_deinit(&plan->loader);
    buffer_deinit(&plan->dac);
    buffer_deinit(&plan->library_path);
}

static const char *find_library(const struct memory *memory, const char *pattern)
{
    vec_for_each (mapping, &memory->mappings) {
        if (glob_match(pattern, path_base_name(mapping->path)))
            return mapping->path;
    }
    return NULL;
}

/* An upgrade leaves a new file under the name of the one that is mapped. */
static void append_relative(struct buffer *out, const char *path)
{
    size_t length = strlen(path) - (ends_with(path, DELETED_FILE) ? strlen(DELETED_FILE) : 0);

    buffer_printf(out, ".%.*s", (int)length, path);
}

static struct error *choose_paths(struct plan *plan, const struct dac_file *file,
                                  const struct memory *memory)
{
    static const char *const needed[] = {"libc.so*", "libc-*.so*", "libstdc++.so*", "libgcc_s*"};
    const char *own = find_library(memory, "ld-*.so*");
    bool is_musl = own && strstr(own, "ld-musl");

    append_relative(&plan->loader, memory->is_live && own ? own
                                   : is_musl              ? MUSL_LOADER
                                                          : GLIBC_LOADER);
    buffer_printf(&plan->dac, "%s%s", file->is_targets ? "." : DAC_PATH,
                  file->is_targets ? buffer_string(&file->path) : "");
    buffer_puts(&plan->library_path, "LD_LIBRARY_PATH=");
    for (size_t i = 0, found = 0; memory->is_live && i < ARRAY_SIZE(needed); i++) {
        const char *path = find_library(memory, needed[i]);
        if (path)
            buffer_printf(&plan->library_path, "%s.%.*s", found++ > 0 ? ":" : "",
                          (int)(path_base_name(path) - path), path);
    }
    return buffer_check(&plan->loader) ?: buffer_check(&plan->dac) ?: buffer_check(&plan->library_path);
}

static struct error *open_descriptors(struct plan *plan, const struct dac_file *file,
                                      struct dac_process *process)
{
    const char *dac = file->is_targets ? "/dev/null" : buffer_string(&file->path);
    int *fds = plan->fds;
    int pair[2];

    if ((fds[DAC_FD] = open(dac, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return error_os(errno, "cannot open %s", dac);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_os(errno, "cannot create a pair of sockets");
    process->socket = pair[0];
    fds[SOCKET_FD] = pair[1];
    if ((process->complaints = memfd_create("complaints", MFD_CLOEXEC)) < 0 ||
        (fds[OUTPUT_FD] = fcntl(process->complaints, F_DUPFD_CLOEXEC, 0)) < 0 ||
        (fds[ERROR_FD] = fcntl(process->complaints, F_DUPFD_CLOEXEC, 0)) < 0 ||
        (fds[IMAGE_FD] = memfd_create("clrlens-dac", MFD_CLOEXEC)) < 0)
        return error_os(errno, "cannot create a file in memory");

    int errnum = write_all(fds[IMAGE_FD], helper_image, EMBEDDED_SIZE(helper_image));
    return errnum ? error_os(errnum, "cannot write the helper to memory") : NULL;
}

static _Noreturn void give_up(const struct plan *plan, const char *action, const char *object)
{
    dprintf(plan->fds[ERROR_FD], "cannot %s%s: %s", action, object, errno_name(errno));
    _exit(EXIT_FAILURE);
}

/* Only a child enters a namespace of pids. This process stays, and ends as that one does. */
static void fork_again(const struct plan *plan)
{
    pid_t child = fork();
    int status = 0;

    if (child < 0)
        give_up(plan, "start a process", "");
    if (child == 0)
        return;
    /* The socket stays open until the status is known. */
    waitpid(child, &status, 0);
    _exit(WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status));
}

static void arrange_descriptors(struct plan *plan)
{
    for (int i = 0; i < FD_COUNT; i++)
        plan->fds[i] = fcntl(plan->fds[i], F_DUPFD, FD_COUNT);
    for (int i = 0; i < FD_COUNT; i++)
        plan->fds[i] = dup2(plan->fds[i], i);
    closefrom(FD_COUNT);
}

/* It may share the target's cgroup, and a torn list can have the DAC allocate without end. */
static void become_first_to_die(void)
{
    CLEANUP(close_fd) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    (void)!write(score, "1000", strlen("1000"));
}

static _Noreturn void become_helper(struct plan *plan)
{
    const char *loader = buffer_string(&plan->loader);
    const char *arguments[] = {loader, IMAGE_PATH, buffer_string(&plan->dac), NULL};
    const char *environment[] = {buffer_string(&plan->library_path), NULL};

    signal(SIGCHLD, SIG_DFL);
    setsid();
    become_first_to_die();
    if (!rights_adopt(&plan->rights))
        give_up(plan, "take the process's user and namespaces", "");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (rights_need_fork(&plan->rights))
        fork_again(plan);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    arrange_descriptors(plan);
    execve(loader, (char **)arguments, (char **)environment);
    give_up(plan, "run the dynamic loader ", loader + 1);
}

struct error *dac_process_start(struct dac_process *process, const struct dac_file *file,
                                const struct memory *memory)
{
    CLEANUP(plan_deinit) struct plan plan = {.fds = {-1, -1, -1, -1, -1}};

    *process = (struct dac_process){.pid = -1, .socket = -1, .complaints = -1};
    TRY(check_proc());
    TRY(rights_find(&plan.rights, memory->is_live ? memory->pid : 0));
    TRY(choose_paths(&plan, file, memory));
    TRY(open_descriptors(&plan, file, process));
    if ((process->pid = fork()) == 0)
        become_helper(&plan);
    return process->pid < 0 ? error_os(errno, "cannot start a process") : NULL;
}

/* A signal that comes once it is on its way out does not change its status. */
static int end_process(struct dac_process *process)
{
    int status = 0;

    if (process->pid > 0 && waitpid(process->pid, &status, WNOHANG) == 0) {
        kill(process->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    }
    process->pid = -1;
    return status;
}

struct error *dac_process_explain_end(struct dac_process *process)
{
    char complaint[LONGEST_COMPLAINT] = "";
    int status = end_process(process);
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_BY_SIGNAL;

    if (signal > 0)
        return error_new("it ended with the signal '%s'", strsignal(signal));
    if (pread(process->complaints, complaint, sizeof(complaint) - 1, 0) <= 0)
        return error_new("it ended with the status %d", WEXITSTATUS(status));
    return error_new("%.*s", (int)strcspn(complaint, "\n"), complaint);
}

void dac_process_deinit(struct dac_process *process)
{
    if (process->pid == 0)
        return;
    end_process(process);
    close_fd(&process->socket);
    close_fd(&process->complaints);
}
