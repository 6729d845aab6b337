#include "snapshot/rights.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/units.h"

static const char *const namespace_files[NAMESPACE_COUNT] = {"ns/user", "ns/pid", "ns/net",
                                                             "ns/ipc", "ns/mnt"};

/* What follows the key in /proc/PID/status. */
static const char *find_line(const char *status, const char *key)
{
    const char *line = strstr(status, key);

    return line ? line + strlen(key) : "\n";
}

static struct error *read_user(struct rights *rights)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    char path[64];
    char *end;

    snprintf(path, sizeof(path), "/proc/%d/status", rights->pid);
    TRY(read_file(path, MB, &status));

    const char *text = buffer_string(&status);
    if (sscanf(find_line(text, "\nUid:"), "%*u %u", &rights->uid) != 1 ||
        sscanf(find_line(text, "\nGid:"), "%*u %u", &rights->gid) != 1)
        return error_new("%s names no user", path);
    for (const char *at = find_line(text, "\nGroups:");; at = end) {
        gid_t group = (gid_t)strtoul(at, &end, 10);
        if (end == at)
            return NULL;
        TRY(vec_push(&rights->groups, group));
    }
}

/* Gives -1 for one that we are in, or that this kernel lacks. */
static struct error *open_namespace(int process, const char *name, int *fd)
{
    struct stat own, other;
    char path[64];

    snprintf(path, sizeof(path), "/proc/self/%s", name);
    if (stat(path, &own) < 0)
        return NULL;
    if ((*fd = openat(process, name, O_RDONLY | O_CLOEXEC)) < 0 || fstat(*fd, &other) < 0)
        return error_os(errno, "cannot open the process's namespaces");
    if (own.st_dev == other.st_dev && own.st_ino == other.st_ino)
        close_fd(fd);
    return NULL;
}

struct error *rights_find(struct rights *rights, pid_t pid)
{
    CLEANUP(close_fd) int process = -1;
    char path[64];

    *rights = (struct rights){pid, .root = -1, .namespaces = {-1, -1, -1, -1, -1}};
    if (!pid)
        return NULL;
    snprintf(path, sizeof(path), "/proc/%d", pid);
    if ((process = open(path, O_PATH | O_CLOEXEC)) < 0 ||
        (rights->root = openat(process, "root", O_PATH | O_CLOEXEC)) < 0)
        return error_os(errno, "cannot open %s/root", path);
    for (size_t i = 0; i < NAMESPACE_COUNT; i++)
        TRY(open_namespace(process, namespace_files[i], &rights->namespaces[i]));
    return read_user(rights);
}

void rights_deinit(struct rights *rights)
{
    if (!rights->pid)
        return;
    vec_deinit(&rights->groups);
    close_fd(&rights->root);
    for (size_t i = 0; i < NAMESPACE_COUNT; i++)
        close_fd(&rights->namespaces[i]);
}

/* Root enters the others from outside, and so keeps the numbers of users that it has read. */
static bool enters_user_namespace(const struct rights *rights)
{
    return rights->namespaces[NAMESPACE_USER] >= 0 && geteuid() != 0;
}

/*
 * A sidecar may enter none. That is no loss, since a target that shares its pids can already reach
 * it as the same user. But one that cannot see us must never have its code run among our files.
 */
static bool enter_namespaces(const struct rights *rights, size_t first)
{
    bool has_entered = true;

    for (size_t i = first; has_entered && i < NAMESPACE_COUNT; i++)
        has_entered = rights->namespaces[i] < 0 || setns(rights->namespaces[i], 0) == 0;
    if (fchdir(rights->root) < 0)
        return false;
    return (has_entered && chroot(".") == 0) || rights->namespaces[NAMESPACE_PID] < 0;
}

/* The C library's wrappers would wait for threads that a forked child no longer has. */
static bool change_user(const struct rights *rights)
{
    if (syscall(SYS_setgroups, rights->groups.count, rights->groups.items) < 0 ||
        syscall(SYS_setresgid, rights->gid, rights->gid, rights->gid) < 0)
        return geteuid() == rights->uid;
    return syscall(SYS_setresuid, rights->uid, rights->uid, rights->uid) == 0;
}

static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capset, &header, none) == 0;
}

bool rights_adopt(const struct rights *rights)
{
    /* Until it runs another program, it has our memory and descriptors to protect. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return false;
    if (!rights->pid)
        return chdir("/") == 0;
    if (enters_user_namespace(rights))
        return enter_namespaces(rights, NAMESPACE_USER) && drop_capabilities();
    return enter_namespaces(rights, NAMESPACE_USER + 1) && change_user(rights) &&
           drop_capabilities();
}
