#include "host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/agent_protocol.h"

#define FINALIZER_THREAD ".NET Finalizer"

enum {
    USUAL_DESCRIPTOR_LIMIT = 65536
};

/* Each attach loads its own copy of the library, so what they share is a name in the kernel. */
hresult host_claim(int *fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char pid_namespace[32] = {0};

    /* The containers of a pod share abstract names, and may all be process 1. */
    if (readlink("/proc/self/ns/pid", pid_namespace, sizeof(pid_namespace) - 1) < 0)
        pid_namespace[0] = '\0';
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "clrlens-agent %s %d",
             pid_namespace, getpid());

    /* It never listens, so nobody can connect. */
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd >= 0 && bind(*fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return RESULT_OK;
    return errno == EADDRINUSE ? AGENT_BUSY : AGENT_NO_RESOURCES;
}

/* As much as fits, ending with a NUL. It is empty if the file cannot be read. */
static void read_text(const char *path, char *text, size_t capacity)
{
    CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);

    text[MAX(size, 0)] = '\0';
}

/* The number after `label` in /proc/self/status, or 0. */
static uint64_t read_status(const char *label)
{
    char text[8 * KB];
    uint64_t number = 0;

    read_text("/proc/self/status", text, sizeof(text));
    const char *at = strstr(text, label);
    if (!at)
        return 0;

    /* Not strtoull(), which newer headers redirect to a symbol that older libraries lack. */
    at += strlen(label);
    for (at += strspn(at, " \t"); *at >= '0' && *at <= '9'; at++)
        number = 10 * number + (uint64_t)(*at - '0');
    return number;
}

uint64_t host_resident_bytes(void)
{
    return read_status("\nRssAnon:") * KB;
}

int host_descriptor_limit(void)
{
    uint64_t table_size = read_status("\nFDSize:");

    return table_size > 0 ? (int)table_size : USUAL_DESCRIPTOR_LIMIT;
}

/* The kernel's id for a thread's clock holds its tid, which the C library knows without asking. */
uint64_t host_this_thread(void)
{
    clockid_t clock;

    if (pthread_getcpuclockid(pthread_self(), &clock) == 0 && clock < 0)
        return (uint64_t)~clock >> 3;
    return (uint64_t)syscall(SYS_gettid);
}

bool host_is_finalizer_thread(void)
{
    char name[16] = {0};

    prctl(PR_GET_NAME, name);
    return memcmp(name, FINALIZER_THREAD, sizeof(FINALIZER_THREAD)) == 0;
}

/* It is among the oldest threads, which are listed first. opendir() would allocate. */
bool host_finalizer_is_running(void)
{
    static const char name[] = "(" FINALIZER_THREAD ") ";
    CLEANUP(close_fd) int tasks = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[16 * KB];
    long size = syscall(SYS_getdents64, tasks, entries, sizeof(entries));

    for (long at = 0; at < size;) {
        const struct dirent64 *task = (const void *)&entries[at];
        char path[64], status[64];

        snprintf(path, sizeof(path), "/proc/self/task/%.20s/stat", task->d_name);
        read_text(path, status, sizeof(status));
        const char *found = strstr(status, name);
        if (found)
            return found[strlen(name)] != 'S';
        at += task->d_reclen;
    }
    return false;
}

/* They are two kinds of lock on a directory that a process can always open, and other users cannot.
 */
int host_open_shared(void)
{
    return open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool host_take_turn(int shared)
{
    return flock(shared, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void host_end_turn(int shared)
{
    flock(shared, LOCK_UN);
}

void host_set_flag(int shared, bool is_raised)
{
    fcntl(shared, F_OFD_SETLK, &(struct flock){.l_type = is_raised ? F_RDLCK : F_UNLCK});
}

bool host_flag_is_raised(int shared)
{
    struct flock obstacle = {.l_type = F_WRLCK};

    return fcntl(shared, F_OFD_GETLK, &obstacle) == 0 && obstacle.l_type != F_UNLCK;
}
