/* What a process may do and see: its user, groups, root directory and namespaces. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

enum {
    NAMESPACE_USER,
    NAMESPACE_PID,
    NAMESPACE_NETWORK,
    NAMESPACE_IPC,
    NAMESPACE_MOUNT,
    NAMESPACE_COUNT
};

/* Zero-initialised, it may be deinitialised. */
struct rights {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    VEC(gid_t) groups;
    int root;
    int namespaces[NAMESPACE_COUNT]; /* -1 for one that is ours too */
};

/* With the pid 0, they are our own. */
MUST_USE struct error *rights_find(struct rights *rights, pid_t pid);
void rights_deinit(struct rights *rights);

/*
 * For a forked child: takes them, never to gain any again, and changes to the root directory.
 * Another process's capabilities are not taken. False, with errno, if it cannot.
 */
bool rights_adopt(const struct rights *rights);

/* Whether it is only the next child that has them all. */
static inline bool rights_need_fork(const struct rights *rights)
{
    return rights->pid && rights->namespaces[NAMESPACE_PID] >= 0;
}
