/* The memory of a running process at one moment, read from a copy that the agent forks. */
#pragma once

#include "base/snapshot_protocol.h"
#include "capture/agent/session.h"
#include "capture/snapshot/copy_watch.h"
#include "snapshot/memory.h"

/* It needs the client no more once it is made. Destroying `memory` ends the copy, and frees this.
 */
struct forked_memory {
    struct memory memory;
    int files[SNAPSHOT_FILES];
    pid_t inner_pid;
    char label[32];

    int channel;
    bool owns_agent;
    int sockets[SNAPSHOT_SOCKETS];
    struct copy_watch watch;
    bool was_over_limit;
};

/*
 * Pauses the process for the fork. Unless it `is_forced`, it first checks that this is safe; the
 * memory is watched either way. Reading fails with ERROR_REFUSED once the copy had to be killed.
 */
MUST_USE struct error *forked_memory_create(struct ipc_client *client, bool is_forced,
                                            struct forked_memory **forked);

/* The same in place of the AGENT_STOP of a job with AGENT_MAY_FORK, which goes on afterwards. */
MUST_USE struct error *forked_memory_create_at_stop(struct agent_session *session,
                                                    struct forked_memory **forked);

/* Tells such a job that it need not walk the heap. False if it has given up on us. */
bool forked_memory_confirm(const struct forked_memory *forked);

/* The error for a copy that has ended, or NULL. */
MUST_USE struct error *forked_memory_check(struct forked_memory *forked);

/* Takes over that error, and gives the process's own end instead if that was the cause. */
MUST_USE struct error *forked_memory_explain(const struct forked_memory *forked,
                                             struct ipc_client *client, struct error *loss);

/* For CLEANUP. */
static inline void forked_memory_cleanup(struct forked_memory **forked)
{
    if (*forked)
        memory_destroy(&(*forked)->memory);
}
